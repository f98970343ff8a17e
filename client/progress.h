/* The one line that a long link shows on a terminal. */
#pragma once

#include "lib/base/bytes.h"

/* Call it as the link starts. */
void progress_start(void);

/* Takes an encoded struct progress. */
void progress_show(struct bytes payload);

void progress_erase(void);
