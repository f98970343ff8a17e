/* Whether another user could put a folder of their own in the place of one of ours. */
#pragma once

#include "lib/base/text.h"

/* Follows a path as the kernel does, as far as it exists. Returns a sentence that names
 * the first folder or symbolic link on the way that lets another user do that, or NULL. The last
 * folder is not judged.
 *
 * A folder is safe if we or root own it, and it is sticky, or no other user can write to it. */
const char *ownership_fault_above(struct arena *arena, const char *path);
