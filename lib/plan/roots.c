#include "lib/plan/roots.h"

#include "lib/plan/names.h"

#include <stdlib.h>
#include <string.h>

#define UNKNOWN_TIES UINT32_MAX

struct survey {
    struct graph *graph;
    const struct inlining *inlining;
    struct roots roots;
    uint32_t *root_of;      /* for each node, or NO_ROOT */
    bool *draws_its_users;  /* it cannot be copied, so whoever reaches it joins its unit */
    bool *is_address_taken; /* functions only */
    uint32_t *first_kernel; /* the first to reach it, or NO_ROOT */
    bool *reaches_block;    /* for each root */
    bool *has_ties;         /* for each root: it uses function addresses, or printf */
    uint32_t *ties;         /* for each node, those that it gives its users; or UNKNOWN_TIES */
    bool *is_plain_data;    /* it leads to nothing that ties or costs anything */
    bool has_indirect_call;
    uint32_t together[TIE_COUNT]; /* for each tie, by its bit: any root that has it, or NO_ROOT */
    uint32_t *first_sharer;       /* for each out-of-line function, the first root to reach it */
};

uint32_t roots_leader(struct roots roots, uint32_t root) {
    while (roots.items[root].parent != root)
        root = roots.items[root].parent = roots.items[roots.items[root].parent].parent;
    return root;
}

void roots_join(struct roots roots, uint32_t a, uint32_t b) {
    roots.items[roots_leader(roots, a)].parent = roots_leader(roots, b);
}

static int compare_roots(const void *a, const void *b) {
    const struct root *one = a, *other = b;
    int order = strcmp(one->stem, other->stem);
    if (!order)
        order = (one->rank > other->rank) - (one->rank < other->rank);
    return order ? order : (one->node > other->node) - (one->node < other->node);
}

static uint32_t *no_roots(struct arena *arena, size_t count) {
    return memset(ARENA_NEW(arena, uint32_t, count), 0xff, count * sizeof(uint32_t));
}

/* Static kernels of different files may have one stem. A module ranks by the first of the sorted
 * `roots` that it alone has, which the link order does not change. */
static void rank_modules(const struct graph *graph, struct roots roots) {
    const struct node *nodes = graph->program->nodes.items;
    uint32_t *ranks = no_roots(graph->arena, graph->program->modules.count);
    for (size_t i = roots.count; i-- > 0;) {
        const struct root *root = &roots.items[i];
        bool has_namesake = (i > 0 && text_equal(root->stem, root[-1].stem)) ||
                            (i + 1 < roots.count && text_equal(root->stem, root[1].stem));
        if (!has_namesake && !nodes[root->node].is_multiply_defined)
            ranks[nodes[root->node].module] = (uint32_t)i;
    }
    VEC_EACH (root, roots)
        root->rank = ranks[nodes[root->node].module];
}

static struct roots list_roots(struct graph *graph) {
    struct roots roots = {0};
    for (uint32_t node = 0; node < graph->program->nodes.count; node++)
        if (graph_is_root(graph, node))
            VEC_PUSH(
                graph->arena, roots,
                (struct root){.node = node,
                              .stem = names_stem(graph->arena, graph_symbol(graph, node)->name),
                              .heaviest_shared = NO_NODE});
    VEC_SORT(roots, compare_roots);
    rank_modules(graph, roots);
    VEC_SORT(roots, compare_roots);
    return roots;
}

static void place_with(struct survey *survey, uint32_t root, uint32_t other) {
    survey->roots.items[root].is_placed = true;
    roots_join(survey->roots, root, other);
}

static void blame(struct survey *survey, uint32_t tie, uint32_t node) {
    uint32_t *culprit = &survey->roots.culprits[__builtin_ctz(tie)];
    if (*culprit == NO_NODE)
        *culprit = node;
}

/* Each tie makes a group of its own. Two groups become one only if a root is in both. */
static void keep_together(struct survey *survey, uint32_t root, uint32_t ties) {
    survey->roots.items[root].ties |= ties;
    for (unsigned bit = 0; bit < TIE_COUNT; bit++) {
        if (!(ties >> bit & 1))
            continue;
        if (survey->together[bit] == NO_ROOT)
            survey->together[bit] = root;
        place_with(survey, root, survey->together[bit]);
    }
}

/* OpenMPOpt rewrites these variables as it optimises their kernel. */
static void place_companions(struct survey *survey, uint32_t kernel) {
    static const char *const suffixes[] = {"_kernel_environment", "_dynamic_environment",
                                           "_exec_mode"};
    const struct graph *graph = survey->graph;
    const char *name = graph_symbol(graph, survey->roots.items[kernel].node)->name;
    for (size_t i = 0; i < COUNT_OF(suffixes) && text_starts_with(name, "__omp_offloading_"); i++) {
        uint32_t node =
            program_find_body(graph->program, text_format(graph->arena, "%s%s", name, suffixes[i]));
        if (node != NO_NODE && survey->root_of[node] != NO_ROOT) {
            survey->draws_its_users[node] = true;
            place_with(survey, survey->root_of[node], kernel);
        }
    }
}

/* A function has one address, and an AMDGPU kernel needs the resources of all that it may call. So
 * unless pointers.h has seen to both, all code that takes or calls through addresses shares a unit.
 */
static uint32_t ties_of(struct survey *survey, uint32_t node) {
    const struct graph *graph = survey->graph;
    const struct program *program = graph->program;
    const struct symbol *symbol = graph_symbol(graph, node);
    const struct module *module = program_module_of(program, node);
    if (module->is_runtime)
        return 0; /* it calls only what the same kernel has just passed it */

    uint32_t ties = symbol->flags & SYMBOL_CALLS_INDIRECTLY ? TIE_ADDRESSES : 0;
    survey->has_indirect_call |= ties;
    if (ties)
        blame(survey, TIE_ADDRESSES, node);
    if (graph_calls_numbered_printf(graph, node)) {
        ties |= TIE_PRINTF;
        blame(survey, TIE_PRINTF, node);
    }
    VEC_EACH (reference, symbol->references) {
        uint32_t callee = graph_follow(graph, node, *reference);
        if (callee != NO_NODE && reference->kind == REFERENCE_ADDRESS &&
            graph->sharing[callee] == SHARING_CODE &&
            !(graph_symbol(graph, callee)->flags & SYMBOL_KERNEL)) {
            survey->is_address_taken[callee] = true;
            ties |= TIE_ADDRESSES;
            const struct symbol *taken = graph_symbol(graph, callee);
            uint32_t aliasee = taken->kind == SYMBOL_ALIAS && taken->references.count
                                   ? program_follow(program, callee, taken->references.items[0])
                                   : NO_NODE;
            if (aliasee != NO_NODE)
                survey->is_address_taken[aliasee] = true;
        }
    }
    return ties;
}

static struct node_list only(uint32_t *node) {
    return (struct node_list){.items = node, .count = 1};
}

/* Thousands of kernels may read one table of thousands of pointers, and walking it for each of them
 * would take their product in time. A few sweeps find such tables, and tables of them. */
static void find_plain_data(struct survey *survey) {
    enum { SWEEPS = 4 };
    const struct graph *graph = survey->graph;
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        for (uint32_t node = 0; node < graph->program->nodes.count; node++) {
            if (survey->is_plain_data[node] || !program_has_body(graph->program, node))
                continue;
            bool is_plain =
                graph->sharing[node] != SHARING_CODE && graph->sharing[node] != SHARING_PER_BLOCK &&
                !survey->draws_its_users[node] &&
                !(graph->program->late_callees && graph->program->late_callees[node].count);
            const struct symbol *symbol = graph_symbol(graph, node);
            for (size_t i = 0; is_plain && i < symbol->references.count; i++) {
                uint32_t next = graph_follow(graph, node, symbol->references.items[i]);
                is_plain = next == NO_NODE || survey->is_plain_data[next];
            }
            survey->is_plain_data[node] = is_plain;
        }
    }
}

static bool may_lead_to_code(const void *context, uint32_t node) {
    const struct survey *survey = context;
    return !survey->is_plain_data[node];
}

static void survey_root(struct survey *survey, uint32_t index) {
    struct graph *graph = survey->graph;
    struct root *root = &survey->roots.items[index];
    const struct symbol *symbol = graph_symbol(graph, root->node);
    struct node_list reached = graph_walk(graph, only(&root->node), may_lead_to_code, survey);
    uint32_t ties = 0;
    VEC_EACH (node, reached) {
        survey->roots.reachers[*node]++;
        if (symbol->flags & SYMBOL_KERNEL && survey->first_kernel[*node] == NO_ROOT)
            survey->first_kernel[*node] = index;
        if (survey->draws_its_users[*node])
            roots_join(survey->roots, index, survey->root_of[*node]);
        if (*node != root->node && graph_symbol(graph, *node)->flags & SYMBOL_KERNEL &&
            symbol->flags & SYMBOL_KERNEL) {
            root->ties |= TIE_KERNEL_REFERENCE;
            blame(survey, TIE_KERNEL_REFERENCE, *node);
        }
        if (survey->ties[*node] == UNKNOWN_TIES)
            survey->ties[*node] = ties_of(survey, *node);
        ties |= survey->ties[*node];
        survey->reaches_block[index] |= graph->sharing[*node] == SHARING_PER_BLOCK;
        root->uses_runtime |= *node == graph->kernel_start;
    }
    root->calls_indirectly = ties & TIE_ADDRESSES;
    if (graph->is_addressed)
        ties &= ~(uint32_t)TIE_ADDRESSES;
    survey->has_ties[index] = ties;
    /* Constructors run from one list, in link order. Unoptimised, each unit would keep a whole copy
     * of the runtime. */
    ties |= (symbol->binding == BINDING_LIST ? TIE_CONSTRUCTORS : 0) |
            (root->uses_runtime && symbol->flags & SYMBOL_UNOPTIMISED ? TIE_UNOPTIMISED : 0);
    if (ties & (TIE_CONSTRUCTORS | TIE_UNOPTIMISED))
        blame(survey, ties & (TIE_CONSTRUCTORS | TIE_UNOPTIMISED), root->node);
    if (ties)
        keep_together(survey, index, ties);
}

static void place_function(struct survey *survey, uint32_t index) {
    uint32_t node = survey->roots.items[index].node;
    const struct graph *graph = survey->graph;
    if (graph_is_addressed(graph, node))
        return;
    if (!graph->is_addressed &&
        (survey->is_address_taken[node] ||
         (survey->has_indirect_call && graph->program->target->needs_whole_call_graph)))
        keep_together(survey, index, TIE_ADDRESSES);
    /* With no kernel beside it, a function's uses of block memory compile to traps and warnings. */
    else if (survey->reaches_block[index] && survey->first_kernel[node] != NO_ROOT)
        place_with(survey, index, survey->first_kernel[node]);
}

/* We cannot see which kernels an object's code runs under. If it can call a function that uses
 * block memory, there must be only one copy of that memory. */
static void unite_block_memory_for_objects(struct survey *survey) {
    const struct program *program = survey->graph->program;
    bool has_object = false, is_needed = false;
    VEC_EACH (module, program->modules)
        has_object |= module->summary.is_native;
    for (uint32_t i = 0; has_object && !is_needed && i < survey->roots.count; i++) {
        uint32_t node = survey->roots.items[i].node;
        is_needed = survey->reaches_block[i] &&
                    (survey->has_ties[i] || program->nodes.items[node].is_named_by_object);
        if (is_needed)
            blame(survey, TIE_BLOCK_MEMORY, node);
    }
    for (uint32_t i = 0; is_needed && i < survey->roots.count; i++)
        if (survey->reaches_block[i])
            keep_together(survey, i, TIE_BLOCK_MEMORY);
}

static bool is_own_code(const void *context, uint32_t node) {
    const struct survey *survey = context;
    return !survey->inlining[node].is_out_of_line || survey->roots.reachers[node] < 2;
}

static bool leads_to_own_code(const void *context, uint32_t node) {
    return may_lead_to_code(context, node) && is_own_code(context, node);
}

static uint32_t cluster_of(struct roots roots, uint32_t root) {
    while (roots.items[root].cluster != root)
        root = roots.items[root].cluster = roots.items[roots.items[root].cluster].cluster;
    return root;
}

static void measure_root(struct survey *survey, uint32_t index) {
    struct root *root = &survey->roots.items[index];
    const struct inlining *inlining = survey->inlining;
    struct graph *graph = survey->graph;
    struct node_list reached = graph_walk(graph, only(&root->node), leads_to_own_code, survey);
    AUTO_ARENA struct arena scratch = {0};
    struct node_list shared = {0};
    VEC_EACH (node, reached) {
        if (is_own_code(survey, *node))
            root->own_cost += inlining_cost_of(graph, *node);
        else
            VEC_PUSH(&scratch, shared, *node);
    }
    reached = graph_walk(graph, shared, may_lead_to_code, survey);
    VEC_EACH (node, reached) {
        root->shared_cost += inlining_cost_of(graph, *node);
        if (!inlining[*node].is_out_of_line)
            continue;
        if (root->heaviest_shared == NO_NODE ||
            inlining[*node].size > inlining[root->heaviest_shared].size)
            root->heaviest_shared = *node;
        if (survey->first_sharer[*node] == NO_ROOT)
            survey->first_sharer[*node] = index;
        survey->roots.items[cluster_of(survey->roots, index)].cluster =
            cluster_of(survey->roots, survey->first_sharer[*node]);
    }
}

struct marking {
    uint32_t *user;
    uint32_t leader;
};

/* A node's mark changes at most twice, and what is behind it needs a visit only if it does. */
static bool mark_user(const void *context, uint32_t node) {
    const struct marking *marking = context;
    uint32_t *known = &marking->user[node];
    if (*known == marking->leader || *known == SEVERAL_ROOTS)
        return false;
    *known = *known == NO_ROOT ? marking->leader : SEVERAL_ROOTS;
    return true;
}

static uint32_t *find_users(const struct survey *survey) {
    struct graph *graph = survey->graph;
    uint32_t *user = no_roots(graph->arena, graph->program->nodes.count);
    for (uint32_t i = 0; i < survey->roots.count; i++)
        graph_walk(graph, only(&survey->roots.items[i].node), mark_user,
                   &(struct marking){user, roots_leader(survey->roots, i)});
    for (uint32_t node = 0; node < graph->program->nodes.count; node++)
        if (!graph_has_one_owner(graph, node))
            user[node] = NO_ROOT;
    return user;
}

struct roots roots_find(struct graph *graph, const struct inlining *inlining) {
    struct arena *arena = graph->arena;
    size_t node_count = graph->program->nodes.count;
    struct roots roots = list_roots(graph);
    roots.reachers = ARENA_NEW(arena, uint32_t, node_count);
    struct survey survey = {.graph = graph,
                            .inlining = inlining,
                            .roots = roots,
                            .root_of = no_roots(arena, node_count),
                            .draws_its_users = ARENA_NEW(arena, bool, node_count),
                            .is_address_taken = ARENA_NEW(arena, bool, node_count),
                            .first_kernel = no_roots(arena, node_count),
                            .reaches_block = ARENA_NEW(arena, bool, roots.count),
                            .has_ties = ARENA_NEW(arena, bool, roots.count),
                            .ties = no_roots(arena, node_count),
                            .is_plain_data = ARENA_NEW(arena, bool, node_count),
                            .first_sharer = no_roots(arena, node_count)};
    for (size_t bit = 0; bit < TIE_COUNT; bit++) {
        survey.together[bit] = NO_ROOT;
        survey.roots.culprits[bit] = NO_NODE;
    }
    for (uint32_t i = 0; i < roots.count; i++) {
        survey.root_of[roots.items[i].node] = roots.items[i].parent = roots.items[i].cluster = i;
        survey.draws_its_users[roots.items[i].node] =
            graph_symbol(graph, roots.items[i].node)->flags & SYMBOL_KERNEL;
    }
    for (uint32_t i = 0; i < roots.count; i++)
        if (graph_symbol(graph, roots.items[i].node)->flags & SYMBOL_KERNEL)
            place_companions(&survey, i);
    find_plain_data(&survey);
    for (uint32_t i = 0; i < roots.count; i++)
        survey_root(&survey, i);
    unite_block_memory_for_objects(&survey);
    for (uint32_t i = 0; i < roots.count; i++) {
        if (graph->sharing[roots.items[i].node] != SHARING_CODE)
            continue;
        if (!survey.draws_its_users[roots.items[i].node])
            place_function(&survey, i);
        measure_root(&survey, i);
    }
    for (uint32_t i = 0; i < roots.count; i++)
        roots.items[i].cluster = cluster_of(roots, i);
    survey.roots.user = find_users(&survey);
    return survey.roots;
}
