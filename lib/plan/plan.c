#include "lib/plan/plan.h"

#include "lib/plan/names.h"
#include "lib/plan/roots.h"

#include <ctype.h>
#include <string.h>

/* Costs are in instructions. */
enum {
    ROOT_COST = 40,
    OPENMP_KERNEL_COST = 150,
    OPENMP_UNIT_COST = 2500, /* each unit optimises its own copy of the runtime */
    CHEAP_SHARED_COST = 500, /* so little may be compiled again and again */
};

static bool module_allows_cutting(const struct program *program, const struct module *module) {
    for (uint32_t i = 0; i < module->summary.symbols.count; i++) {
        uint32_t index = module->first_node + i;
        const struct node *node = &program->nodes.items[index];
        const struct symbol *symbol = node->symbol;
        /* The alias would keep a body that its name no longer means. */
        if (symbol->flags & SYMBOL_ALIASED && node->definition != index)
            return false;
        /* Common variables merge to the largest, which only LTO over all of them works out. */
        if (symbol->flags & SYMBOL_COMMON &&
            symbol->size > program->nodes.items[node->definition].symbol->size)
            return false;
        /* Block memory is private to each unit, so an object could not name it. */
        if (node->is_named_by_object && symbol->address_space &&
            symbol->address_space == program->target->block_address_space)
            return false;
        if (strstr(symbol->name, PLACEHOLDER_PREFIX) || strstr(symbol->name, SHARED_LOCAL_SUFFIX))
            return false;
    }
    return !module->summary.needs_whole_program;
}

bool plan_is_possible(const struct program *program, const struct codegen_options *options) {
    VEC_EACH (module, program->modules)
        if (!module_allows_cutting(program, module) || (module->is_runtime && !options->opt_level))
            return false;
    return true;
}

/* Where the definition comes from, in a way that does not depend on the link order. */
static const char *home_of(const struct graph *graph, uint32_t node) {
    const struct node *definition = &graph->program->nodes.items[node];
    return definition->is_multiply_defined ? "many"
                                           : text_format(graph->arena, "%u", definition->module);
}

static uint64_t root_cost(const struct root *root) {
    return root->own_cost + (root->uses_runtime ? OPENMP_KERNEL_COST : ROOT_COST);
}

/* Roots that mostly run the same out-of-line code would compile it once each if they were apart. */
static bool is_dominated_by_shared_code(const struct root *root) {
    return root->shared_cost > root_cost(root) && root->shared_cost > CHEAP_SHARED_COST;
}

/* Only roots of one family share a unit. */
static const char *family_of(const struct graph *graph, const struct root *root) {
    if (graph->sharing[root->node] != SHARING_CODE)
        return text_format(graph->arena, "data %s", home_of(graph, root->node));
    if (is_dominated_by_shared_code(root))
        return text_format(graph->arena, "over %u", root->heaviest_shared);
    return text_format(graph->arena, "%s %s",
                       graph_symbol(graph, root->node)->flags & SYMBOL_KERNEL ? "kernels"
                                                                              : "functions",
                       home_of(graph, root->node));
}

static uint64_t round_to_power_of_two(uint64_t cost) {
    return UINT64_C(1) << (63 - __builtin_clzll(cost + cost / 2));
}

/* Each root decides for itself whether a unit ends after it, by a hash of its name, with odds in
 * proportion to its rough cost. So adding or removing one moves no other boundary. `twins` counts
 * the family's earlier roots of the same stem and signature: a function's OpenMP kernels. */
static bool ends_unit(const struct graph *graph, const struct root *root, const char *family,
                      struct map *twins) {
    const char *identity =
        text_format(graph->arena, "%s %u", root->stem, graph_symbol(graph, root->node)->signature);
    uint32_t ordinal =
        (*map_at(twins, bytes_of(text_format(graph->arena, "%s %s", family, identity)), 0))++;
    uint64_t draw = bytes_hash(bytes_of(text_format(graph->arena, "%s %u", identity, ordinal)));

    uint64_t unit_cost = root->uses_runtime ? OPENMP_UNIT_COST : graph->program->target->unit_cost;
    if (is_dominated_by_shared_code(root))
        unit_cost += 2 * round_to_power_of_two(root->shared_cost);
    return (draw >> 40) * unit_cost < round_to_power_of_two(root_cost(root)) << 24;
}

static void join_families(const struct graph *graph, struct roots roots, enum split_mode split) {
    /* For each family, a root of the unit that has not ended yet. */
    struct map open = {.arena = graph->arena}, twins = {.arena = graph->arena};
    for (uint32_t i = 0; i < roots.count; i++) {
        const struct root *root = &roots.items[i];
        bool is_code = graph->sharing[root->node] == SHARING_CODE;
        if (root->is_placed || (is_code && split == SPLIT_MAX))
            continue;
        const char *family = family_of(graph, root);
        uint32_t *last = map_at(&open, bytes_of(family), NO_ROOT);
        if (*last != NO_ROOT)
            roots_join(roots, i, *last);
        *last = is_code && ends_unit(graph, root, family, &twins) ? NO_ROOT : i;
    }
}

static uint32_t add_unit(struct arena *arena, struct plan *plan) {
    VEC_PUSH(arena, plan->units, (struct unit_plan){0});
    return (uint32_t)plan->units.count - 1;
}

static void give(struct arena *arena, struct plan *plan, uint32_t unit, uint32_t node) {
    VEC_PUSH(arena, plan->units.items[unit].roots, node);
    plan->owner[node] = unit;
}

/* ptxas takes only letters, digits, _ and $, and a local name may also be another module's. */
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
    return text_format(graph->arena, "%s" SHARED_LOCAL_SUFFIX "%u", name,
                       (*map_at(taken, bytes_of(name), 0))++);
}

/* A variable that only one unit reaches stays private to it, and is optimised as under stock. One
 * that several reach goes with its module's other data, so that no kernel's edit moves it. */
static void assign_variables(struct graph *graph, struct plan *plan, struct map *data_units) {
    struct arena *arena = graph->arena;
    size_t node_count = graph->program->nodes.count;
    uint32_t *reachers = ARENA_NEW(arena, uint32_t, node_count);
    uint32_t *last_reacher = ARENA_NEW(arena, uint32_t, node_count);
    for (uint32_t unit = 0; unit < plan->units.count; unit++) {
        struct node_list reached = graph_walk(graph, plan->units.items[unit].roots, NULL, NULL);
        VEC_EACH (node, reached) {
            reachers[*node]++;
            last_reacher[*node] = unit;
        }
    }

    struct map taken = {.arena = arena};
    for (uint32_t node = 0; node < node_count; node++) {
        if (!reachers[node] || !graph_has_one_owner(graph, node))
            continue;
        if (reachers[node] > 1 && !graph->program->nodes.items[node].is_exported)
            plan->new_name[node] = shared_name(graph, node, &taken);
        if (plan->owner[node] != NO_UNIT)
            continue;
        if (reachers[node] == 1) {
            plan->owner[node] = last_reacher[node];
            continue;
        }
        uint32_t *unit = map_at(data_units, bytes_of(home_of(graph, node)), NO_UNIT);
        if (*unit == NO_UNIT)
            *unit = add_unit(arena, plan);
        give(arena, plan, *unit, node);
    }
}

struct plan plan_units(struct graph *graph, enum split_mode split) {
    struct arena *arena = graph->arena;
    size_t node_count = graph->program->nodes.count;
    struct plan plan = {.owner = ARENA_NEW(arena, uint32_t, node_count),
                        .new_name = ARENA_NEW(arena, const char *, node_count)};
    memset(plan.owner, 0xff, node_count * sizeof *plan.owner);

    struct roots roots = roots_find(graph);
    join_families(graph, roots, split);

    uint32_t *unit_after = ARENA_NEW(arena, uint32_t, roots.count); /* 0 for none yet */
    struct map data_units = {.arena = arena};
    for (uint32_t i = 0; i < roots.count; i++) {
        const struct root *root = &roots.items[i];
        uint32_t leader = roots_leader(roots, i);
        if (!unit_after[leader])
            unit_after[leader] = add_unit(arena, &plan) + 1;
        uint32_t unit = unit_after[leader] - 1;
        give(arena, &plan, unit, root->node);
        if (graph->sharing[root->node] == SHARING_CODE)
            plan.units.items[unit].cost += root_cost(root) + root->shared_cost;
        else if (!root->is_placed)
            map_at(&data_units, bytes_of(home_of(graph, root->node)), unit);
    }
    assign_variables(graph, &plan, &data_units);
    return plan;
}
