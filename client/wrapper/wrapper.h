/* The shim as clang-linker-wrapper: it finds the device code, has the daemon link it, and runs the
 * host linker. */
#pragma once

#include "lib/base/text.h"

/* `arguments` do not include the program's name. Returns the exit status, unless it execs. */
int wrapper_run(struct words arguments);
