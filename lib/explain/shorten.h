/* Shortens names that are listed together, so that they can still be told apart.
 *
 * A template library's kernels share a long launcher, and differ somewhere deep in its arguments.
 * So a name is read as a tree of arguments. It keeps those at which it parts from the other names,
 * and the templates around them; then, while there is room, the user's own types, and those that
 * not every name has. The library's namespaces go. These two, with little room:
 *
 *     void lib::launch<lib::For<app::Axpy<float, 4>, lib::Range<int>>>(int)
 *     void lib::launch<lib::For<app::Axpy<float, 8>, lib::Range<int>>>(int)
 *
 * become launch<For<app::Axpy<..., 4>, ...>>(...) and launch<For<app::Axpy<..., 8>, ...>>(...). */
#pragma once

#include "lib/base/text.h"

/* Returns a name for each. One of at most `width` bytes stays whole. Names that differ still do,
 * even if that takes more than `width`. */
struct words shorten_names(struct arena *arena, struct words names, size_t width);

/* Returns for each path its last part, with as many folders as tell it from the others. */
struct words shorten_paths(struct arena *arena, struct words paths);
