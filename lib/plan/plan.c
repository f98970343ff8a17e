#include "lib/plan/plan.h"

#include "lib/plan/grouping.h"
#include "lib/plan/names.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* A module with less data than this shares a data unit with its neighbours in the link. */
enum { SMALL_DATA_BYTES = 64 << 10, MODULES_IN_A_DATA_UNIT = 128 };

struct data_units {
    struct map by_home;
    uint64_t *bytes; /* for each module, in all of its variables */
};

static uint32_t add_unit(struct arena *arena, struct plan *plan) {
    VEC_PUSH(arena, plan->units, (struct unit_plan){0});
    return (uint32_t)plan->units.count - 1;
}

static void give(struct arena *arena, struct plan *plan, uint32_t unit, uint32_t node) {
    VEC_PUSH(arena, plan->units.items[unit].roots, node);
    plan->owner[node] = unit;
}

static struct data_units find_data_units(const struct graph *graph) {
    const struct program *program = graph->program;
    struct data_units units = {{.arena = graph->arena},
                               ARENA_NEW(graph->arena, uint64_t, program->modules.count)};
    VEC_EACH (node, program->nodes)
        if (node->symbol->kind == SYMBOL_VARIABLE)
            units.bytes[node->module] += node->symbol->size;
    return units;
}

static uint32_t data_unit_for(const struct graph *graph, struct plan *plan,
                              struct data_units *units, uint32_t index) {
    const struct node *node = &graph->program->nodes.items[index];
    uint32_t group = node->module / MODULES_IN_A_DATA_UNIT;
    /* Which module an inline variable comes from depends on the link order. */
    const char *home = graph_is_source_location(graph->program, index)
                           ? text_format(graph->arena, "locations %u", group)
                       : node->symbol->size <= SMALL_DATA_BYTES && node->is_multiply_defined
                           ? "many"
                       : units->bytes[node->module] <= SMALL_DATA_BYTES
                           ? text_format(graph->arena, "small %u", group)
                           : text_format(graph->arena, "%u", node->module);
    uint32_t *unit = map_at(&units->by_home, bytes_of(home), NO_UNIT);
    if (*unit == NO_UNIT)
        *unit = add_unit(graph->arena, plan);
    return *unit;
}

/* ptxas takes only letters, digits, _ and $, and a local name may also be another module's. The
 * suffix comes from its own module, since some units keep their real names. */
static const char *shared_name(const struct graph *graph, uint32_t node, struct map *taken) {
    const struct symbol *symbol = graph_symbol(graph, node);
    const char *base =
        symbol->flags & SYMBOL_PRIVATE ? "" : names_drop_counter(graph->arena, symbol->name);
    char *name = text_format(graph->arena, "_%s", base);
    bool is_valid = symbol->binding != BINDING_LOCAL;
    for (char *at = name; *at; at++) {
        if (!isalnum((unsigned char)*at) && *at != '_' && *at != '$') {
            *at = '_';
            is_valid = false;
        }
    }
    if (is_valid)
        return symbol->name;
    const uint8_t *digest = program_module_of(graph->program, node)->blob.digest.bytes;
    name = text_format(graph->arena, "%s" SHARED_LOCAL_SUFFIX "%08x", name,
                       (unsigned)load_le(digest, 4));
    return text_format(graph->arena, "%s%u", name, (*map_at(taken, bytes_of(name), 0))++);
}

struct shared_symbol {
    const char *stem;
    uint32_t node;
};

static int compare_shared(const void *a, const void *b) {
    const struct shared_symbol *one = a, *other = b;
    int order = strcmp(one->stem, other->stem);
    return order ? order : (one->node > other->node) - (one->node < other->node);
}

/* A variable that only one root reaches stays private to its unit, and is optimised as under stock.
 * But a large one would be compiled again with each edit. */
static bool is_apart_from_its_users(const struct graph *graph, uint32_t user, uint32_t node) {
    return user == SEVERAL_ROOTS ||
           (user != NO_ROOT && (graph_is_source_location(graph->program, node) ||
                                graph_symbol(graph, node)->size > LARGEST_BORROWED_BYTES));
}

/* What several units refer to needs a name, and a variable among those goes with its module's other
 * data, where it stays when kernels change units. */
static void assign_shared(const struct graph *graph, struct roots roots, struct plan *plan,
                          struct data_units *data_units) {
    struct arena *arena = graph->arena;
    VEC(struct shared_symbol) shared = {0};
    for (uint32_t node = 0; node < graph->program->nodes.count; node++) {
        uint32_t user = roots.user[node];
        const struct symbol *symbol = graph_symbol(graph, node);
        if (is_apart_from_its_users(graph, user, node) || graph_is_addressed(graph, node) ||
            plan->pointers.pinned[node].alignment) {
            const char *stem = symbol->flags & SYMBOL_PRIVATE ? "" : symbol->name;
            VEC_PUSH(arena, shared, (struct shared_symbol){names_stem(arena, stem), node});
        } else if (user != NO_ROOT && plan->owner[node] == NO_UNIT) {
            plan->owner[node] = plan->owner[roots.items[user].node];
        }
    }
    VEC_SORT(shared, compare_shared);

    struct map taken = {.arena = arena};
    VEC_EACH (symbol, shared) {
        uint32_t node = symbol->node;
        if (!graph->program->nodes.items[node].is_exported)
            plan->new_name[node] = shared_name(graph, node, &taken);
        if (plan->owner[node] == NO_UNIT && graph_has_one_owner(graph, node) &&
            !graph->program->nodes.items[node].is_unused)
            give(arena, plan, data_unit_for(graph, plan, data_units, node), node);
    }
}

static void assign_roots(const struct graph *graph, struct roots roots, struct plan *plan,
                         struct data_units *data_units) {
    struct arena *arena = graph->arena;
    plan->units.items =
        arena_reserve(arena, NULL, &plan->units.capacity, roots.count, sizeof *plan->units.items);
    uint32_t *unit_plus_one = ARENA_NEW(arena, uint32_t, roots.count); /* for each leader, or 0 */
    bool *has_code = ARENA_NEW(arena, bool, roots.count);              /* likewise */
    for (uint32_t i = 0; i < roots.count; i++)
        has_code[roots_leader(roots, i)] |=
            graph->sharing[roots.items[i].node] == SHARING_CODE || roots.items[i].is_placed;
    for (uint32_t i = 0; i < roots.count; i++) {
        const struct root *root = &roots.items[i];
        uint32_t leader = roots_leader(roots, i);
        if (!unit_plus_one[leader])
            unit_plus_one[leader] =
                1 + (has_code[leader] ? add_unit(arena, plan)
                                      : data_unit_for(graph, plan, data_units, root->node));
        struct unit_plan *unit = &plan->units.items[unit_plus_one[leader] - 1];
        give(arena, plan, unit_plus_one[leader] - 1, root->node);
        if (graph_symbol(graph, root->node)->flags & SYMBOL_KERNEL)
            unit->ties |= root->ties;
        if (graph->sharing[root->node] == SHARING_CODE)
            unit->cost += grouping_cost_of(root) + root->shared_cost;
    }
}

static void describe_ties(const struct graph *graph, struct roots roots, struct plan *plan) {
    static const char *const formats[TIE_COUNT][2] = {{"", " calls through a pointer"},
                                                      {"", " calls it"},
                                                      {"the first list is ", ""},
                                                      {"the first is ", ""},
                                                      {"it may call ", ""},
                                                      {"such as ", ""},
                                                      {"such as ", ""}};
    for (size_t bit = 0; bit < TIE_COUNT; bit++)
        if (roots.culprits[bit] != NO_NODE)
            plan->tie_causes[bit] = text_format(
                graph->arena, "%s%s%s", formats[bit][0],
                graph_describe(graph, graph->arena, roots.culprits[bit]), formats[bit][1]);
    const char **addresses = &plan->tie_causes[__builtin_ctz(TIE_ADDRESSES)];
    if (plan->pointers.why_together)
        *addresses = text_format(graph->arena, "%s%s%s", *addresses ? *addresses : "",
                                 *addresses ? ", and " : "", plan->pointers.why_together);
}

/* An AMDGPU kernel is compiled after the functions that it may call through pointers. */
static bool has_kernel_among_addressed(const struct graph *graph, struct roots roots) {
    enum { HAS_KERNEL = 1, HAS_ADDRESSED = 2 };
    uint8_t *contents = ARENA_NEW(graph->arena, uint8_t, roots.count);
    for (uint32_t i = 0; graph->program->target->needs_whole_call_graph && i < roots.count; i++) {
        uint32_t node = roots.items[i].node;
        uint8_t *has = &contents[roots_leader(roots, i)];
        *has |= (uint8_t)((graph_starts_threads(graph, node) ? HAS_KERNEL : 0) |
                          (graph_is_addressed(graph, node) ? HAS_ADDRESSED : 0));
        if (*has == (HAS_KERNEL | HAS_ADDRESSED))
            return true;
    }
    return false;
}

struct plan plan_units(struct graph *graph, enum split_mode split, const char *pointer_veto) {
    struct arena *arena = graph->arena;
    size_t node_count = graph->program->nodes.count;
    struct plan plan = {.owner = ARENA_NEW(arena, uint32_t, node_count),
                        .new_name = ARENA_NEW(arena, const char *, node_count),
                        .pointers = pointers_split(graph, pointer_veto)};
    memset(plan.owner, 0xff, node_count * sizeof *plan.owner);
    plan.inlining = inlining_foresee(graph);

    struct roots roots = roots_find(graph, plan.inlining);
    bool is_bounded = grouping_join(graph, plan.inlining, &roots, split);
    bool has_addressed = false;
    VEC_EACH (root, roots)
        has_addressed |= graph_is_addressed(graph, root->node);
    if (has_addressed && (!is_bounded || has_kernel_among_addressed(graph, roots))) {
        *graph = graph_build(arena, graph->program);
        return plan_units(
            graph, split,
            is_bounded ? "a function that it may call is tied to a kernel"
                       : "the functions that it may call share most of their code with kernels");
    }
    struct data_units data_units = find_data_units(graph);
    assign_roots(graph, roots, &plan, &data_units);
    assign_shared(graph, roots, &plan, &data_units);
    describe_ties(graph, roots, &plan);
    return plan;
}
