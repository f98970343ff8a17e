#include "lib/plan/debug.h"

/* The modules of a unit have one copy of what they share, which is most of it. But a change to any
 * of their declarations compiles all of them again. */
enum { MODULES_IN_A_UNIT = 8 };

static struct unit_slice declarations_of(struct arena *arena, const struct program *program,
                                         const bool *is_live, uint32_t index) {
    const struct module *module = &program->modules.items[index];
    AUTO_ARENA struct arena scratch = {0};
    struct slice slice = {.kind = SLICE_OF_DECLARATIONS};
    struct unit_slice result = {index, .is_declarations = true};
    for (uint32_t i = 0; i < module->summary.symbols.count; i++) {
        const struct symbol *symbol = &module->summary.symbols.items[i];
        bool is_variable = symbol->kind == SYMBOL_VARIABLE;
        if (module->nodes[i] == NO_NODE || !is_live[module->nodes[i]] ||
            !(is_variable || program_takes_from(program, module, i)))
            continue;
        VEC_PUSH(&scratch, slice, (struct slice_entry){symbol->name, .action = SLICE_DECLARE});
        result.size += is_variable ? 0 : symbol->size;
    }
    result.recipe = bytes_copy(arena, ENCODE(&scratch, codec_slice, &slice));
    return result;
}

void debug_add_units(struct arena *arena, const struct program *program, const bool *is_live,
                     struct units *units) {
    for (uint32_t i = 0, added = 0; i < program->modules.count; i++) {
        if (!program->modules.items[i].summary.has_declarations)
            continue;
        if (added++ % MODULES_IN_A_UNIT == 0)
            VEC_PUSH(arena, *units, (struct unit){0});
        struct unit *unit = &units->items[units->count - 1];
        VEC_PUSH(arena, unit->slices, declarations_of(arena, program, is_live, i));
        unit->cost += unit->slices.items[unit->slices.count - 1].size;
    }
}

struct name_hashes *debug_find_namesakes(struct arena *arena, const struct program *program) {
    AUTO_ARENA struct arena scratch = {0};
    struct map firsts = {.arena = &scratch}, ambiguous = {.arena = &scratch};
    size_t total = 0;
    VEC_EACH (module, program->modules)
        total += module->summary.debug_names.count;
    uint64_t *meanings = ARENA_NEW(&scratch, uint64_t, total); /* of each name's first */
    VEC_EACH (module, program->modules) {
        VEC_EACH (name, module->summary.debug_names) {
            uint32_t next = (uint32_t)firsts.count,
                     first = *map_at(&firsts, BYTES_IN(name->name), next);
            if (first == next)
                meanings[first] = name->meaning;
            else if (!name->meaning || name->meaning != meanings[first])
                map_add(&ambiguous, BYTES_IN(name->name));
        }
    }
    struct name_hashes *namesakes = ARENA_NEW(arena, struct name_hashes, program->modules.count);
    VEC_EACH (module, program->modules)
        VEC_EACH (name, module->summary.debug_names)
            if (map_has(&ambiguous, BYTES_IN(name->name)))
                VEC_PUSH(arena, namesakes[module - program->modules.items], name->name);
    return namesakes;
}
