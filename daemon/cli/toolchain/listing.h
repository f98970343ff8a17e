/* The toolchains that have a worker, for `toolchain list` and `doctor`. */
#pragma once

#include "daemon/cli/toolchain/compiler.h"

struct added_toolchains VEC_OF(struct added_toolchain);

/* Returns those that were added, the user's own first. */
struct added_toolchains listing_added(struct arena *arena, const struct settings *settings);

/* Returns a line for each thing that a toolchain gets, or does not. */
struct words listing_describe(struct arena *arena, const struct added_toolchain *toolchain);

void listing_print_one(struct arena *arena, const struct added_toolchain *toolchain);
void listing_print_text(const struct invocation *invocation);
void listing_print_json(const struct invocation *invocation);
