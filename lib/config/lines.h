/* Small text files that people edit. */
#pragma once

#include "lib/base/diag.h"

/* Gives every line, blank ones too, whatever the line ends and with no byte-order mark. */
int lines_read(const char *path, struct words *ret_lines, struct diag *diag);
