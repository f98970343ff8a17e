/* Chooses the archive members that a link takes. */
#pragma once

#include "lib/resolve/program.h"

/* Keeps the objects, and the archive members that bring kernels or define what the objects or
 * `wanted` name. */
struct modules members_select(struct arena *arena, struct modules candidates, struct words wanted);
