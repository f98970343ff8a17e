/* The checks of `doctor` that run things: clang, workers, tools, and a real link with each. */
#pragma once

#include "daemon/cli/checkup.h"

void doctor_check_toolchains(struct checkup *checkup);
