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
                 (struct late_call){program->nodes.items[*root].symbol, symbol->name});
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
