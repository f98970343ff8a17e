#include "lib/plan/plan.h"

#include "lib/plan/names.h"
#include "lib/plan/roots.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Costs are in instructions. */
enum {
    ROOT_COST = 40,
    OPENMP_KERNEL_COST = 60,
    OPENMP_UNIT_COST = 1500, /* each unit optimises its own copy of the runtime */
    CHEAP_SHARED_COST = 500, /* so little may be compiled again and again */
};

enum {
    MAX_UNPARTED_TWINS = 8,
    UNOPTIMISED_SPEED_UP = 4, /* for each instruction, while a unit's fixed cost stays the same */
};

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

/* Roots of one family and one stem, such as the OpenMP kernels of one function. */
struct twins {
    uint32_t count;
    uint32_t passed;
    uint64_t cost;
};

/* A hash of a root's name decides whether a unit ends after it, with odds in proportion to its
 * rough cost. So adding or removing one moves no other boundary. Twins differ only by their
 * position, which an addition shifts, so a few of them count as one root. */
static bool ends_unit(const struct graph *graph, const struct root *root, const char *family,
                      struct twins *twins, struct map *ordinals) {
    const char *identity = root->stem;
    uint64_t cost = twins->cost;
    if (twins->count > MAX_UNPARTED_TWINS) {
        identity = text_format(graph->arena, "%s %u", identity,
                               graph_symbol(graph, root->node)->signature);
        const char *kind = text_format(graph->arena, "%s %s", family, identity);
        identity =
            text_format(graph->arena, "%s %u", identity, (*map_at(ordinals, bytes_of(kind), 0))++);
        cost = root_cost(root);
    } else if (++twins->passed < twins->count) {
        return false;
    }
    uint64_t unit_cost = root->uses_runtime ? OPENMP_UNIT_COST : graph->program->target->unit_cost;
    if (graph_symbol(graph, root->node)->flags & SYMBOL_UNOPTIMISED)
        unit_cost *= UNOPTIMISED_SPEED_UP;
    if (is_dominated_by_shared_code(root))
        unit_cost += 2 * round_to_power_of_two(root->shared_cost);
    uint64_t draw = bytes_hash(bytes_of(text_format(graph->arena, "%s ends a unit", identity)));
    return (draw >> 40) * unit_cost < round_to_power_of_two(cost) << 24;
}

static void join_families(const struct graph *graph, struct roots roots, enum split_mode split) {
    struct arena *arena = graph->arena;
    const char **families = ARENA_NEW(arena, const char *, roots.count);
    uint32_t *first_twin = ARENA_NEW(arena, uint32_t, roots.count);
    struct twins *twins = ARENA_NEW(arena, struct twins, roots.count);
    struct map firsts = {.arena = arena};
    for (uint32_t i = 0; i < roots.count; i++) {
        const struct root *root = &roots.items[i];
        if (root->is_placed || (graph->sharing[root->node] == SHARING_CODE && split == SPLIT_MAX))
            continue;
        families[i] = family_of(graph, root);
        first_twin[i] =
            *map_at(&firsts, bytes_of(text_format(arena, "%s %s", families[i], root->stem)), i);
        twins[first_twin[i]].count++;
        twins[first_twin[i]].cost += root_cost(root);
    }

    /* For each family, a root of the unit that has not ended yet. */
    struct map open = {.arena = arena}, ordinals = {.arena = arena};
    for (uint32_t i = 0; i < roots.count; i++) {
        const struct root *root = &roots.items[i];
        if (!families[i])
            continue;
        uint32_t *last = map_at(&open, bytes_of(families[i]), NO_ROOT);
        if (*last != NO_ROOT)
            roots_join(roots, i, *last);
        bool ends = graph->sharing[root->node] == SHARING_CODE &&
                    ends_unit(graph, root, families[i], &twins[first_twin[i]], &ordinals);
        *last = ends ? NO_ROOT : i;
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

struct shared_variable {
    const char *stem;
    uint32_t node;
};

static int compare_variables(const void *a, const void *b) {
    const struct shared_variable *one = a, *other = b;
    int order = strcmp(one->stem, other->stem);
    return order ? order : (one->node > other->node) - (one->node < other->node);
}

/* A variable that only one root reaches stays private to its unit, and is optimised as under stock.
 * One that several reach goes with its module's other data, and stays there when kernels change
 * units. */
static void assign_variables(const struct graph *graph, struct roots roots, struct plan *plan,
                             struct map *data_units) {
    struct arena *arena = graph->arena;
    VEC(struct shared_variable) shared = {0};
    for (uint32_t node = 0; node < graph->program->nodes.count; node++) {
        uint32_t user = roots.user[node];
        const struct symbol *symbol = graph_symbol(graph, node);
        if (user == SEVERAL_ROOTS ||
            (user != NO_ROOT && graph_is_source_location(graph->program, node))) {
            const char *stem = symbol->flags & SYMBOL_PRIVATE ? "" : symbol->name;
            VEC_PUSH(arena, shared, (struct shared_variable){names_stem(arena, stem), node});
        } else if (user != NO_ROOT) {
            plan->owner[node] = plan->owner[roots.items[user].node];
        }
    }
    VEC_SORT(shared, compare_variables);

    struct map taken = {.arena = arena};
    VEC_EACH (variable, shared) {
        uint32_t node = variable->node;
        if (!graph->program->nodes.items[node].is_exported)
            plan->new_name[node] = shared_name(graph, node, &taken);
        if (plan->owner[node] != NO_UNIT)
            continue;
        const char *home = home_of(graph, node);
        if (graph_is_source_location(graph->program, node))
            home = text_format(arena, "locations %s", home);
        uint32_t *unit = map_at(data_units, bytes_of(home), NO_UNIT);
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
    plan.units.items =
        arena_reserve(arena, NULL, &plan.units.capacity, roots.count, sizeof *plan.units.items);

    uint32_t *unit_plus_one = ARENA_NEW(arena, uint32_t, roots.count); /* for each leader, or 0 */
    struct map data_units = {.arena = arena};
    for (uint32_t i = 0; i < roots.count; i++) {
        const struct root *root = &roots.items[i];
        uint32_t leader = roots_leader(roots, i);
        if (!unit_plus_one[leader])
            unit_plus_one[leader] = add_unit(arena, &plan) + 1;
        uint32_t unit = unit_plus_one[leader] - 1;
        give(arena, &plan, unit, root->node);
        if (graph_symbol(graph, root->node)->flags & SYMBOL_KERNEL)
            plan.units.items[unit].ties |=
                root->ties |
                (!root->is_placed && is_dominated_by_shared_code(root) ? TIE_SHARED_CODE : 0);
        if (graph->sharing[root->node] == SHARING_CODE)
            plan.units.items[unit].cost += root_cost(root) + root->shared_cost;
        else if (!root->is_placed)
            map_at(&data_units, bytes_of(home_of(graph, root->node)), unit);
    }
    assign_variables(graph, roots, &plan, &data_units);
    return plan;
}
