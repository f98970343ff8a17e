#include "lib/plan/whole.h"

static void add_module(struct arena *arena, const struct program *program, uint32_t index,
                       struct unit *unit) {
    const struct module *module = &program->modules.items[index];
    struct words overridden = {0};
    for (size_t i = 0; i < module->summary.symbols.count; i++) {
        const struct symbol *symbol = &module->summary.symbols.items[i];
        bool prevails = program_takes_from(program, module, i);
        if (prevails && program->nodes.items[module->nodes[i]].is_exported) {
            VEC_PUSH(arena, unit->roots, module->nodes[i]);
            VEC_PUSH(arena, unit->parameters.exports, symbol->name);
        } else if (!prevails && symbol->binding >= BINDING_WEAK) {
            VEC_PUSH(arena, overridden, symbol->name);
        }
        unit->cost += symbol->kind == SYMBOL_FUNCTION ? symbol->size : 0;
    }
    VEC_PUSH(arena, unit->slices, (struct unit_slice){index});
    VEC_PUSH(arena, unit->parameters.overridden, overridden);
}

struct units whole_program_units(struct arena *arena, const struct program *program,
                                 struct words late_wanted) {
    struct unit unit = {.has_code = true};
    for (uint32_t i = 0; i < program->modules.count; i++)
        if (!program->modules.items[i].summary.is_native)
            add_module(arena, program, i, &unit);
    words_append(arena, &unit.parameters.exports, late_wanted);
    struct units units = {0};
    if (unit.slices.count)
        VEC_PUSH(arena, units, unit);
    return units;
}
