/* Decides whether the functions that pointers lead to, such as virtual ones, can have units of
 * their own, and lays out the LDS that they use.
 *
 * nvlink works out a kernel's resources across objects, and a CPU needs none. An AMDGPU kernel's
 * are fixed when it is compiled. So there, such functions are in units with no kernels, which are
 * compiled first and report the most registers that they use. And their LDS is *pinned*: it has one
 * address for them and for every kernel that calls through a pointer, whose own LDS comes after it.
 *
 * For example, if one method uses `char flags[3]` and another `double sums[4]`, then `sums` is at 0
 * and `flags` at 32 in every unit, and such a kernel's own LDS starts after 35 bytes. */
#pragma once

#include "lib/job/parameters.h"
#include "lib/plan/graph.h"
#include "lib/plan/sharing.h"

/* Returns why some pointer target cannot be compiled apart from the kernels that call it. Otherwise
 * it returns NULL, and lists the block memory that the targets reach. */
const char *pointers_find_obstacle(struct arena *arena, const struct graph *graph,
                                   const enum sharing *sharing, struct node_list *ret_block_memory);

/* Fills in `pinned`, which is for each node, but for the names. Returns the bytes that it takes. */
uint32_t pointers_pin(const struct program *program, struct node_list block_memory,
                      struct pinned_variable *pinned);
