#include "lib/plan/late.h"

#include "lib/plan/names.h"

/* Returns false for a reference that is for the linker to resolve. */
static bool provide_for(struct arena *arena, const struct program *program, const struct unit *unit,
                        const char *name, struct late_references *late) {
    uint32_t node = map_get(&program->globals, bytes_of(name));
    const struct symbol *symbol = node == MAP_ABSENT ? NULL : program->nodes.items[node].symbol;
    if (!symbol || !symbol_is_global_definition(symbol))
        return false;
    bool is_native = !program_has_body(program, node);
    if (is_native && !(program->target->needs_whole_call_graph && symbol->kind == SYMBOL_FUNCTION))
        return false;
    if (is_native || symbol->kind == SYMBOL_VARIABLE || symbol->flags & SYMBOL_KERNEL) {
        late->unsplit_reason =
            text_format(arena, "compiling adds a reference to %s, in %s, which no unit can copy",
                        names_describe(arena, name), program_module_of(program, node)->input->name);
        return true;
    }
    /* We cannot tell which of the unit's roots it was. */
    VEC_EACH (root, unit->roots)
        VEC_PUSH(arena, late->calls,
                 (struct late_call){program->nodes.items[*root].symbol, symbol});
    return true;
}

bool late_check_unit(struct arena *arena, const struct program *program, const struct unit *unit,
                     struct words undefined, struct late_references *late) {
    AUTO_ARENA struct arena scratch = {0};
    struct map given = {.arena = &scratch};
    VEC_EACH (name, unit->imports)
        map_add(&given, bytes_of(names_restore(&scratch, unit->originals, *name)));
    bool is_surprise = false;
    VEC_EACH (name, undefined)
        if (map_get(&given, bytes_of(*name)) == MAP_ABSENT)
            is_surprise |= provide_for(arena, program, unit, *name, late);
    return is_surprise;
}

bool late_check_direct_calls(struct arena *arena, const struct program *program,
                             const struct unit *unit, const struct map *addressed,
                             struct words callees, bool may_copy, struct late_references *late) {
    bool needs_plan = false;
    VEC_EACH (name, callees) {
        uint32_t node = map_get(addressed, bytes_of(*name));
        if (node == MAP_ABSENT)
            continue;
        /* Only a unit that was expected to make such calls has the resources for them. */
        bool is_unsafe =
            program->target->needs_whole_call_graph && !unit->pointers.calls_indirectly;
        if (is_unsafe)
            late->pointer_veto =
                text_format(arena, "compiling added a call to %s", names_describe(arena, *name));
        for (size_t i = 0; may_copy && i < unit->roots.count; i++)
            VEC_PUSH(arena, late->calls,
                     (struct late_call){program->nodes.items[unit->roots.items[i]].symbol,
                                        program->nodes.items[node].symbol});
        needs_plan |= is_unsafe || may_copy;
    }
    return needs_plan;
}

/* The linker takes a host library's members itself, so one matters only if it meets our symbols. */
static bool changes_program(const struct program *program, const struct module *module) {
    if (module->input->source != INPUT_HOST_LIBRARY)
        return true;
    VEC_EACH (symbol, module->summary.symbols)
        if (program_find_body(program, symbol->name) != NO_NODE)
            return true;
    return false;
}

static struct bytes identity_of(const struct module *module) {
    return (struct bytes){(const uint8_t *)&module->input, sizeof(const void *)};
}

bool late_check_members(struct arena *arena, const struct program *program,
                        struct modules candidates, struct words undefined,
                        struct late_references *late) {
    if (candidates.count == program->modules.count)
        return false;
    struct words wanted = {0};
    words_append(arena, &wanted, late->wanted);
    struct map seen = {.arena = arena};
    VEC_EACH (name, wanted)
        map_add(&seen, bytes_of(*name));
    VEC_EACH (name, undefined)
        if (map_get(&program->globals, bytes_of(*name)) == MAP_ABSENT &&
            map_add(&seen, bytes_of(*name)))
            VEC_PUSH(arena, wanted, text_clone(arena, *name));
    if (wanted.count == late->wanted.count)
        return false;

    AUTO_ARENA struct arena scratch = {0};
    struct map known = {.arena = &scratch};
    VEC_EACH (module, program->modules)
        map_add(&known, identity_of(module));
    struct modules selected = program_select_modules(&scratch, candidates, wanted);
    VEC_EACH (module, selected) {
        if (map_get(&known, identity_of(module)) == MAP_ABSENT &&
            changes_program(program, module)) {
            late->wanted = wanted;
            return true;
        }
    }
    return false;
}

/* Marks the variables that the pending ones refer to, directly or not. Returns true if one that it
 * had not marked before has a function's address. */
static bool mark_variables(struct arena *arena, const struct program *program,
                           struct node_list pending, bool *marks) {
    bool has_function = false;
    while (pending.count) {
        uint32_t node = pending.items[--pending.count];
        const struct symbol *symbol = program->nodes.items[node].symbol;
        has_function |= symbol->kind == SYMBOL_FUNCTION;
        if (symbol->kind != SYMBOL_VARIABLE || marks[node])
            continue;
        marks[node] = true;
        VEC_EACH (reference, symbol->references) {
            uint32_t used = program_follow(program, node, *reference);
            if (used != NO_NODE)
                VEC_PUSH(arena, pending, used);
        }
    }
    return has_function;
}

bool late_check_tables(struct arena *arena, const struct program *program, struct units units,
                       const struct map *variables, struct words undefined,
                       struct late_references *late) {
    AUTO_ARENA struct arena scratch = {0};
    bool *is_used = ARENA_NEW(&scratch, bool, program->nodes.count);
    struct node_list needed = {0}, candidates = {0}, unused = {0};
    VEC_EACH (unit, units) {
        for (size_t i = 0; !unit->has_code && i < unit->roots.count; i++) {
            uint32_t root = unit->roots.items[i];
            if (program_needs_anyway(program, root))
                VEC_PUSH(&scratch, needed, root);
            else
                VEC_PUSH(&scratch, candidates, root);
        }
    }
    VEC_EACH (name, undefined)
        if (map_get(variables, bytes_of(*name)) != MAP_ABSENT)
            VEC_PUSH(&scratch, needed, map_get(variables, bytes_of(*name)));
    mark_variables(&scratch, program, needed, is_used);
    struct symbol_list found = {0};
    VEC_EACH (node, candidates) {
        if (is_used[*node])
            continue;
        VEC_PUSH(&scratch, unused, *node);
        VEC_PUSH(&scratch, found, program->nodes.items[*node].symbol);
    }
    if (!mark_variables(&scratch, program, unused, is_used))
        return false;
    VEC_EACH (symbol, found)
        VEC_PUSH(arena, late->unused, *symbol);
    return true;
}
