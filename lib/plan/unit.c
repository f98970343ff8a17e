#include "lib/plan/unit.h"

#include "lib/plan/debug.h"
#include "lib/plan/declarations.h"
#include "lib/plan/names.h"

#include <stdlib.h>

enum containment { CONTAINMENT_UNKNOWN, SELF_CONTAINED, NOT_SELF_CONTAINED };

struct builder {
    struct graph *graph;
    const struct plan *plan;
    enum containment *containment;
    uint32_t *listed; /* the number of the last slice to list each node */
    uint32_t slices;
    struct debug_policy debug;
    bool *is_live;                 /* some unit has it */
    struct name_hashes *namesakes; /* for each module */
    struct declarations declarations;

    /* Of the unit in hand. */
    uint32_t unit;
    bool has_dynamic_shared;
    bool uses_placeholders;
    struct placeholders placeholders;
    struct words imports;
};

/* The definitions that a slice starts from. Locals follow them in. */
struct seeds {
    uint32_t module;
    enum slice_kind kind;
    struct node_list nodes;
};

struct seeds_list {
    VEC_FIELDS(struct seeds);
};

static enum slice_action action_for(const struct builder *builder, uint32_t node) {
    const struct graph *graph = builder->graph;
    if (!graph_has_one_owner(graph, node) || builder->plan->owner[node] == builder->unit)
        return SLICE_DEFINE;
    return graph->sharing[node] == SHARING_READ_ONLY &&
                   graph_symbol(graph, node)->size <= LARGEST_BORROWED_BYTES
               ? SLICE_BORROW
               : SLICE_DECLARE;
}

static bool is_not_declared(const void *builder, uint32_t node) {
    return action_for(builder, node) != SLICE_DECLARE;
}

static bool stays_local(const struct builder *builder, uint32_t node) {
    return graph_symbol(builder->graph, node)->binding >= BINDING_LOCAL &&
           !builder->plan->new_name[node];
}

static const char *disguised(struct builder *builder, const char *name) {
    return builder->uses_placeholders ? names_disguise(&builder->placeholders, name) : name;
}

static const char *name_in_unit(struct builder *builder, uint32_t node) {
    const struct graph *graph = builder->graph;
    const struct symbol *symbol = graph_symbol(graph, node);
    if (builder->plan->new_name[node])
        return disguised(builder, builder->plan->new_name[node]);
    if (symbol->binding != BINDING_LOCAL || program_module_of(graph->program, node)->is_runtime)
        return disguised(builder, symbol->name);
    if (symbol->flags & SYMBOL_PRIVATE)
        return ".private";
    return names_drop_counter(graph->arena, disguised(builder, symbol->name));
}

struct walk_in_slice {
    const struct builder *builder;
    uint32_t start;
};

static bool is_start_or_local(const void *context, uint32_t node) {
    const struct walk_in_slice *walk = context;
    return node == walk->start ||
           graph_symbol(walk->builder->graph, node)->binding == BINDING_LOCAL;
}

/* True if the locals that it reaches could be duplicated, even within one unit. */
static bool is_self_contained(struct builder *builder, uint32_t node) {
    struct graph *graph = builder->graph;
    if (builder->containment[node] == CONTAINMENT_UNKNOWN) {
        struct walk_in_slice walk = {builder, node};
        struct node_list reached = graph_walk(graph, (struct node_list){.items = &node, .count = 1},
                                              is_start_or_local, &walk);
        bool contained = true;
        VEC_EACH (other, reached) {
            if (!is_start_or_local(&walk, *other))
                continue;
            const struct symbol *symbol = graph_symbol(graph, *other);
            contained &= symbol->kind != SYMBOL_ALIAS && !(symbol->flags & SYMBOL_ALIASED);
            if (*other != node)
                contained &=
                    !(symbol->flags & SYMBOL_KEPT) &&
                    (graph->sharing[*other] == SHARING_COPIED ||
                     (graph->sharing[*other] == SHARING_CODE && !(symbol->flags & SYMBOL_ESCAPES)));
        }
        builder->containment[node] = contained ? SELF_CONTAINED : NOT_SELF_CONTAINED;
    }
    return builder->containment[node] == SELF_CONTAINED;
}

/* Which copy of an inline function prevails depends on what else is linked. In a slice of its own,
 * it gives the same bytes whichever module it comes from. */
static bool stands_alone(struct builder *builder, uint32_t node) {
    const struct program *program = builder->graph->program;
    const struct module *module = program_module_of(program, node);
    const struct node *definition = &program->nodes.items[node];
    if (definition->symbol->binding != BINDING_WEAK || module->is_runtime)
        return false;
    if (definition->is_exported && !definition->is_multiply_defined)
        return false;
    return is_self_contained(builder, node);
}

static int compare_nodes(const void *a, const void *b) {
    uint32_t one = *(const uint32_t *)a, other = *(const uint32_t *)b;
    return (one > other) - (one < other);
}

static struct seeds *seeds_for_module(struct arena *arena, struct seeds_list *list,
                                      struct map *by_module, const struct node *node) {
    struct bytes key = {(const uint8_t *)&node->module, sizeof node->module};
    uint32_t index = *map_at(by_module, key, (uint32_t)list->count);
    if (index == list->count)
        VEC_PUSH(arena, *list, (struct seeds){.module = node->module});
    return &list->items[index];
}

static struct seeds_list divide(struct builder *builder, struct arena *scratch,
                                struct node_list contents) {
    const struct graph *graph = builder->graph;
    const struct node *nodes = graph->program->nodes.items;
    struct seeds_list list = {0};
    struct map by_module = {.arena = scratch};
    /* Constructors run in the order of their slices, which must be the link order. */
    struct node_list lists = {0};
    VEC_EACH (node, contents)
        if (nodes[*node].symbol->binding == BINDING_LIST)
            VEC_PUSH(scratch, lists, *node);
    VEC_SORT(lists, compare_nodes);
    VEC_EACH (node, lists)
        seeds_for_module(scratch, &list, &by_module, &nodes[*node]);

    /* The runtime goes last, as it does in the stock link. */
    for (int runtime = 0; runtime < 2; runtime++) {
        VEC_EACH (node, contents) {
            const struct symbol *symbol = nodes[*node].symbol;
            bool follows_its_user = stays_local(builder, *node) &&
                                    symbol->binding != BINDING_LIST &&
                                    !(symbol->flags & SYMBOL_KEPT);
            if (program_module_of(graph->program, *node)->is_runtime != runtime ||
                follows_its_user || action_for(builder, *node) == SLICE_DECLARE)
                continue;
            struct seeds *seeds;
            if (stands_alone(builder, *node)) {
                VEC_PUSH(scratch, list,
                         (struct seeds){nodes[*node].module, SLICE_OF_INLINE_FUNCTION});
                seeds = &list.items[list.count - 1];
            } else {
                seeds = seeds_for_module(scratch, &list, &by_module, &nodes[*node]);
            }
            VEC_PUSH(scratch, seeds->nodes, *node);
        }
    }
    return list;
}

static struct slice_entry entry_for(struct builder *builder, uint32_t node,
                                    enum slice_action action) {
    const struct symbol *symbol = graph_symbol(builder->graph, node);
    bool is_owner = builder->plan->owner[node] == builder->unit;
    return (struct slice_entry){
        .name = symbol->name,
        .new_name = name_in_unit(builder, node),
        .action = action,
        /* A hidden declaration in any unit would hide the symbol in the image. */
        .visibility = builder->plan->new_name[node] ? VISIBILITY_HIDDEN : symbol->visibility,
        .address_space = symbol->address_space,
        .is_local = stays_local(builder, node),
        .needs_second_caller = action == SLICE_DEFINE && !is_owner &&
                               builder->plan->inlining[node].needs_second_caller,
        .is_constant = symbol->flags & SYMBOL_CONSTANT ||
                       (!is_owner && builder->graph->sharing[node] == SHARING_READ_ONLY),
        .is_kept = is_owner || builder->graph->sharing[node] == SHARING_PER_BLOCK,
    };
}

/* Adds the seeds' locals to them. */
static void add_locals(struct builder *builder, struct arena *scratch, struct seeds *seeds) {
    const struct graph *graph = builder->graph;
    const struct module *module = &graph->program->modules.items[seeds->module];
    builder->slices++;
    for (size_t i = 0; i < seeds->nodes.count; i++)
        builder->listed[seeds->nodes.items[i]] = builder->slices;
    for (size_t i = 0; i < seeds->nodes.count; i++) {
        VEC_EACH (reference, graph_symbol(graph, seeds->nodes.items[i])->references) {
            uint32_t node = module->first_node + reference->symbol;
            if (stays_local(builder, node) && builder->listed[node] != builder->slices) {
                builder->listed[node] = builder->slices;
                VEC_PUSH(scratch, seeds->nodes, node);
            }
        }
    }
    /* The runtime does not change, and in its own order more units have the same slice of it. */
    if (module->is_runtime)
        VEC_SORT(seeds->nodes, compare_nodes);
}

/* Adds an entry for a symbol that the slice refers to and does not define, if it needs one. `named`
 * is the symbol in the slice's own module. */
static void declare(struct builder *builder, struct arena *scratch, uint32_t named,
                    enum reference_kind kind, struct slice *slice) {
    const struct graph *graph = builder->graph;
    const struct symbol *symbol = graph_symbol(graph, named);
    uint32_t node = graph->program->nodes.items[named].definition;
    struct declaration declaration = declarations_for(&builder->declarations, named);
    builder->has_dynamic_shared |= program_is_dynamic_shared(graph->program, named);
    if (node == NO_NODE && !declaration.alignment)
        return;
    struct slice_entry entry = {symbol->name, symbol->name, SLICE_DECLARE, symbol->visibility,
                                symbol->address_space};
    if (program_has_body(graph->program, node)) {
        entry = entry_for(builder, node, SLICE_DECLARE);
        if (action_for(builder, node) != SLICE_DEFINE || kind == REFERENCE_ENTRY)
            VEC_PUSH(graph->arena, builder->imports, entry.new_name);
    } else if (node != NO_NODE) {
        entry.new_name = name_in_unit(builder, node);
    }
    entry.declaration = declaration;
    VEC_PUSH(scratch, *slice, entry);
}

static struct unit_slice write_slice(struct builder *builder, struct arena *scratch,
                                     struct seeds *seeds) {
    const struct graph *graph = builder->graph;
    const struct program *program = graph->program;
    struct unit_slice result = {.module = seeds->module};
    struct slice slice = {.kind = seeds->kind};
    if (seeds->kind == SLICE_OF_MODULE)
        slice.namesakes = builder->namesakes[seeds->module];
    add_locals(builder, scratch, seeds);
    VEC_EACH (node, seeds->nodes) {
        struct slice_entry entry = entry_for(builder, *node, action_for(builder, *node));
        VEC_PUSH(scratch, slice, entry);
        if (entry.action != SLICE_DEFINE)
            VEC_PUSH(graph->arena, builder->imports, entry.new_name);
        if (graph_symbol(graph, *node)->kind == SYMBOL_FUNCTION)
            result.size += graph_symbol(graph, *node)->size;
    }
    VEC_EACH (user, seeds->nodes) {
        VEC_EACH (reference, graph_symbol(graph, *user)->references) {
            uint32_t named = program->modules.items[seeds->module].first_node + reference->symbol;
            uint32_t node = program->nodes.items[named].definition;
            if (reference->kind == REFERENCE_ADDRESS && graph_is_addressed(graph, node))
                VEC_PUSH(graph->arena, builder->imports, name_in_unit(builder, node));
            if (builder->listed[named] != builder->slices)
                declare(builder, scratch, named, reference->kind, &slice);
            builder->listed[named] = builder->slices;
        }
    }
    struct codec codec = codec_writer(scratch);
    slice_code(&codec, &slice);
    result.recipe = bytes_copy(graph->arena, codec_flatten(&codec));
    return result;
}

/* A unit's copy of a function is internal, so the optimiser may drop it, or fit it to the callers
 * that it can see. A call that a later pass adds by name would then get the wrong function. */
static bool may_be_called_late(const struct builder *builder, uint32_t index) {
    const struct node *node = &builder->graph->program->nodes.items[index];
    if (node->symbol->kind == SYMBOL_VARIABLE || builder->plan->owner[index] == builder->unit ||
        graph_is_addressed(builder->graph, index))
        return false;
    return node->is_late_callee ||
           (node->is_exported && node->symbol->flags & (SYMBOL_KEPT | SYMBOL_STANDARD));
}

static void provide_for_pointers(struct builder *builder, struct node_list contents,
                                 struct unit *unit) {
    const struct graph *graph = builder->graph;
    const struct pointers *planned = &builder->plan->pointers;
    struct pointer_parameters *pointers = &unit->pointers;
    bool starts_threads = false;
    VEC_EACH (node, contents) {
        const struct symbol *symbol = graph_symbol(graph, *node);
        starts_threads |= graph_starts_threads(graph, *node);
        pointers->calls_indirectly |= symbol->binding == BINDING_LIST ||
                                      (symbol->flags & SYMBOL_CALLS_INDIRECTLY &&
                                       !program_module_of(graph->program, *node)->is_runtime);
        if (!graph_is_addressed(graph, *node) || builder->plan->owner[*node] == builder->unit)
            continue;
        VEC_PUSH(graph->arena, pointers->copies, name_in_unit(builder, *node));
        VEC_PUSH(graph->arena, builder->imports, name_in_unit(builder, *node));
    }
    if (!graph->is_addressed || !graph->program->target->needs_whole_call_graph || !unit->has_code)
        return;
    pointers->reports_registers = !starts_threads;
    pointers->calls_other_units = starts_threads && pointers->calls_indirectly;
    pointers->passes_printf_buffer =
        pointers->calls_other_units && graph->program->has_printf_formats;
    if (starts_threads && !pointers->calls_indirectly)
        return;
    pointers->pinned_bytes = starts_threads ? planned->pinned_bytes : 0;
    VEC_EACH (node, contents) {
        struct pinned_variable variable = planned->pinned[*node];
        if (!variable.alignment)
            continue;
        variable.name = name_in_unit(builder, *node);
        VEC_PUSH(graph->arena, pointers->pinned, variable);
    }
}

static struct unit build_unit(struct builder *builder, uint32_t index) {
    struct graph *graph = builder->graph;
    const struct unit_plan *planned = &builder->plan->units.items[index];
    AUTO_ARENA struct arena scratch = {0};
    builder->unit = index;
    builder->placeholders = (struct placeholders){.numbers = {.arena = graph->arena}};
    builder->imports = (struct words){0};
    builder->has_dynamic_shared = false;

    struct node_list reached = graph_walk(graph, planned->roots, is_not_declared, builder);
    struct node_list contents = {0};
    struct unit unit = {.roots = planned->roots, .ties = planned->ties, .cost = planned->cost};
    bool has_debug_info = builder->debug.is_in_every_unit,
         may_mask = !builder->debug.keeps_real_values;
    VEC_EACH (member, reached) {
        const struct node *node = &graph->program->nodes.items[*member];
        VEC_PUSH(&scratch, contents, *member);
        builder->is_live[*member] = true;
        unit.needs_second_caller |= builder->plan->inlining[*member].needs_second_caller &&
                                    builder->plan->owner[*member] != index;
        unit.has_code |= node->symbol->kind == SYMBOL_FUNCTION;
        has_debug_info |= program_module_of(graph->program, *member)->summary.has_debug_info &&
                          !(node->symbol->flags & SYMBOL_SOURCE_LOCATION);
        may_mask &= !(node->cannot_be_masked && builder->plan->owner[*member] == builder->unit);
    }
    /* A cubin's debug information repeats the names of its symbols. */
    builder->uses_placeholders =
        graph->program->target->renames_symbols && (may_mask || !has_debug_info);
    unit.is_masked = has_debug_info && builder->uses_placeholders;

    VEC_EACH (root, planned->roots)
        if (!stays_local(builder, *root))
            VEC_PUSH(graph->arena, unit.exports, name_in_unit(builder, *root));
    struct seeds_list list = divide(builder, &scratch, contents);
    VEC_EACH (seeds, list)
        VEC_PUSH(graph->arena, unit.slices, write_slice(builder, &scratch, seeds));
    VEC_EACH (node, contents)
        if (may_be_called_late(builder, *node))
            VEC_PUSH(graph->arena, unit.late_callees, name_in_unit(builder, *node));
    provide_for_pointers(builder, contents, &unit);
    unit.has_dynamic_lds =
        builder->has_dynamic_shared && graph->program->target->family == TARGET_AMDGPU;
    unit.imports = builder->imports;
    unit.originals = builder->placeholders.originals;
    return unit;
}

struct units units_from_plan(struct graph *graph, const struct plan *plan,
                             struct debug_policy debug) {
    size_t node_count = graph->program->nodes.count;
    struct builder builder = {.graph = graph,
                              .plan = plan,
                              .debug = debug,
                              .is_live = ARENA_NEW(graph->arena, bool, node_count),
                              .namesakes = debug_find_namesakes(graph->arena, graph->program),
                              .declarations = declarations_survey(graph->arena, graph->program),
                              .containment = ARENA_NEW(graph->arena, enum containment, node_count),
                              .listed = ARENA_NEW(graph->arena, uint32_t, node_count)};
    struct units units = {0};
    for (uint32_t i = 0; i < plan->units.count; i++)
        VEC_PUSH(graph->arena, units, build_unit(&builder, i));
    debug_add_units(graph->arena, graph->program, builder.is_live, &units);
    return units;
}
