/* Decides which roots may share a unit. */
#include "lib/plan/grouping_state.h"
#include "lib/plan/names.h"

#include <stdlib.h>
#include <string.h>

/* A library's small parts stay apart from the program's, so that another program over it has the
 * same units of it. */
static const char *pool_of(const struct graph *graph, const struct root *root) {
    return program_module_of(graph->program, root->node)->input->is_optional ? "small members"
                                                                             : "small objects";
}

/* Where it comes from, in a way that does not depend on the link order. */
static const char *home_of(const struct grouping *grouping, const struct root *root) {
    const struct graph *graph = grouping->graph;
    const struct node *node = &graph->program->nodes.items[root->node];
    if (node->is_multiply_defined)
        return "many";
    if (grouping->module_costs[node->module] < grouping_unit_cost(graph, root) / 2)
        return pool_of(graph, root);
    return text_format(graph->arena, "%u", node->module);
}

static bool is_kernel(const struct graph *graph, const struct root *root) {
    return graph_symbol(graph, root->node)->flags & SYMBOL_KERNEL;
}

/* See pointers.h: these are compiled in turn, and have their LDS laid out differently. */
static const char *role_of(const struct graph *graph, const struct root *root) {
    return !graph->program->target->needs_whole_call_graph    ? ""
           : graph_is_addressed(graph, root->node)            ? "addressed"
           : is_kernel(graph, root) && root->calls_indirectly ? "indirect"
                                                              : "";
}

/* Only roots of one family share a unit. */
static struct member member_for(const struct grouping *grouping, uint32_t index) {
    const struct graph *graph = grouping->graph;
    const struct root *root = &grouping->roots.items[index];
    const char *role = role_of(graph, root);
    struct member member = {index, root->stem, .cost = grouping_cost_of(root),
                            .is_for_sharing = true};
    if (root->shared_cost && grouping->step->spans_cluster) {
        member.family = text_format(graph->arena, "%s cluster %u", role, root->cluster);
    } else if (grouping_is_mostly_shared(root)) {
        member.family = text_format(graph->arena, "%s over %u", role, root->heaviest_shared);
    } else {
        member.family =
            text_format(graph->arena, "%s %s %s", role,
                        is_kernel(graph, root) ? "kernels" : "functions", home_of(grouping, root));
        member.is_for_sharing = false;
    }
    return member;
}

struct sharing_family {
    uint64_t cost;
    const char *stem; /* the first name among its shared functions, which new kernels keep */
};

/* Returns each family under the index of its first member, which `first_of` gets for all. */
static struct sharing_family *measure_families(const struct grouping *grouping,
                                               uint32_t *first_of) {
    const struct graph *graph = grouping->graph;
    struct sharing_family *families =
        ARENA_NEW(graph->arena, struct sharing_family, grouping->members.count);
    struct map firsts = {.arena = graph->arena};
    for (uint32_t i = 0; i < grouping->members.count; i++) {
        const struct member *member = &grouping->members.items[i];
        const struct root *root = &grouping->roots.items[member->root];
        if (!member->is_for_sharing)
            continue;
        const char *stem =
            names_stem(graph->arena, graph_symbol(graph, root->heaviest_shared)->name);
        first_of[i] = *map_at(&firsts, bytes_of(member->family), i);
        struct sharing_family *family = &families[first_of[i]];
        family->cost += member->cost + (first_of[i] == i ? root->shared_cost : 0);
        if (!family->stem || strcmp(stem, family->stem) < 0)
            family->stem = stem;
    }
    return families;
}

static int compare_members(const void *a, const void *b) {
    const struct member *one = a, *other = b;
    int order = strcmp(one->stem, other->stem);
    return order ? order : (one->root > other->root) - (one->root < other->root);
}

/* A program may have thousands of tiny families, each over a function of its own. Such a family
 * stays together, and its first member stands for it among the others. */
static void pool_small_families(struct grouping *grouping) {
    const struct graph *graph = grouping->graph;
    struct roots roots = grouping->roots;
    uint32_t *first_of = ARENA_NEW(graph->arena, uint32_t, grouping->members.count);
    const struct sharing_family *families = measure_families(grouping, first_of);
    bool has_pool = false;
    for (uint32_t i = 0; i < grouping->members.count; i++) {
        struct member *member = &grouping->members.items[i];
        if (!member->is_for_sharing)
            continue;
        const struct sharing_family *family = &families[first_of[i]];
        uint32_t first = grouping->members.items[first_of[i]].root;
        const struct root *root = &roots.items[first];
        if (family->cost >= grouping_unit_cost(graph, root) / 2)
            continue;
        has_pool = true;
        *member =
            (struct member){member->root, family->stem, .cost = family->cost, .is_pooled = true};
        if (first_of[i] == i)
            member->family = text_format(graph->arena, "%s families %s", role_of(graph, root),
                                         pool_of(graph, root));
        else
            roots_join(roots, member->root, first);
    }
    if (has_pool)
        VEC_SORT(grouping->members, compare_members);
}

void families_assign(struct grouping *grouping) {
    const struct graph *graph = grouping->graph;
    struct roots roots = grouping->roots;
    grouping->members.count = 0;
    for (uint32_t i = 0; i < roots.count; i++)
        if (!roots.items[i].is_placed && graph->sharing[roots.items[i].node] == SHARING_CODE)
            VEC_PUSH(graph->arena, grouping->members, member_for(grouping, i));
    pool_small_families(grouping);
}
