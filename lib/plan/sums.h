/* Adds up the sizes of all that each of many nodes reaches, counting each node once.
 *
 * Such a sum cannot be spread along edges, which would count twice what two paths lead to. Nor can
 * we afford a walk from each start. But a node reaches all that its *main use* does: the one of its
 * uses that seems to reach the most. So we sum the main use first, keep its marks, and walk only
 * what the node adds. Then we take that back, for the next node with the same main use.
 *
 * For 10,000 kernels that call one dispatcher over 10,000 functions, that is one long walk and
 * 10,000 short ones. Only kernels that each reach two large, separate parts still walk one. */
#pragma once

#include "lib/plan/reach.h"

struct sums {
    uint64_t before; /* of the nodes that it reaches without coming to a gate */
    uint64_t beyond; /* of the gates that it reaches, and all that they reach */
};

/* Returns sums for each node, which are 0 for all but the starts. */
struct sums *sums_of_reach(struct arena *arena, const struct reach *reach, struct node_list starts,
                           const uint32_t *sizes, const bool *is_gate);
