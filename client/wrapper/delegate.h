/* Gives the link to the stock wrapper. */
#pragma once

#include "client/shim.h"

/* Becomes it. Returns only on failure. */
int delegate_to_wrapper(struct shim *shim);

/* Runs it with our device linkers in its inner clang's way. So it chooses the inputs, and packs and
 * registers the images, while the slow part comes back to us. If none does, the link counts as
 * delegated, for the shim's refusal. */
int delegate_only_wrapping(struct shim *shim);
