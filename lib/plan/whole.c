#include "lib/plan/whole.h"

static void add_module(struct arena *arena, const struct program *program, uint32_t index,
                       struct unit *unit) {
    const struct module *module = &program->modules.items[index];
    struct unit_slice whole = {.module = index};
    for (uint32_t at = module->first_node; at < module->first_node + module->summary.symbols.count;
         at++) {
        const struct node *node = &program->nodes.items[at];
        if (node->definition == at && node->is_exported) {
            VEC_PUSH(arena, unit->roots, at);
            VEC_PUSH(arena, unit->exports, node->symbol->name);
        } else if (node->definition != at && node->symbol->binding >= BINDING_WEAK) {
            VEC_PUSH(arena, whole.overridden, node->symbol->name);
        }
        unit->cost += node->symbol->kind == SYMBOL_FUNCTION ? node->symbol->size : 0;
    }
    VEC_PUSH(arena, unit->slices, whole);
}

struct units whole_program_units(struct arena *arena, const struct program *program,
                                 struct words late_wanted) {
    struct unit unit = {.has_code = true};
    for (uint32_t i = 0; i < program->modules.count; i++)
        if (!program->modules.items[i].summary.is_native)
            add_module(arena, program, i, &unit);
    words_append(arena, &unit.exports, late_wanted);
    struct units units = {0};
    if (unit.slices.count)
        VEC_PUSH(arena, units, unit);
    return units;
}
