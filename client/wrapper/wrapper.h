/* The shim as clang-linker-wrapper: it finds the device code, has the daemon link it, and runs the
 * host linker. */
#pragma once

#include "client/shim.h"

/* Returns 0 or an error, unless it execs. */
int wrapper_run(struct shim *shim);
