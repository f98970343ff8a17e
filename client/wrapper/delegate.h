/* Handing a link to the caller's own clang-linker-wrapper. */
#pragma once

#include "client/shim.h"

/* Returns only on failure. */
int delegate_to_wrapper(struct shim *shim);
