/* Handing a link to the caller's own clang-linker-wrapper. These return only on failure. */
#pragma once

#include "client/wrapper/shim.h"

/* Counts it, with the shim's refusal as the reason. */
int delegate_link(struct shim *shim);

/* For the DISABLE setting. */
int delegate_uncounted(struct shim *shim);
