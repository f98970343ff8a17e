#include "lib/plan/declarations.h"

/* Clang declares a function so when the type of a parameter is incomplete. */
static const char unknown_prototype[] = "cc 0 void @f()";

/* True if the symbol is dynamic shared memory, or a native function that bitcode declares. */
static bool has_only_declarations(const struct program *program, const struct module *module,
                                  size_t index) {
    const struct symbol *symbol = &module->summary.symbols.items[index];
    if (module->nodes[index] == NO_NODE)
        return program_is_block_memory(program, symbol);
    return symbol->kind == SYMBOL_FUNCTION && !module->summary.is_native &&
           !program_has_body(program, module->nodes[index]);
}

struct declarations declarations_survey(struct arena *arena, const struct program *program) {
    struct declarations best = {.program = program, .by_name = {.arena = arena}};
    VEC_EACH (module, program->modules) {
        for (size_t i = 0; i < module->summary.symbols.count; i++) {
            const struct symbol *symbol = &module->summary.symbols.items[i];
            if (!has_only_declarations(program, module, i))
                continue;
            struct declaration own = {summary_prototype(&module->summary, symbol),
                                      .alignment = symbol->alignment};
            uint32_t index = *map_at(&best.by_name, bytes_of(symbol->name), (uint32_t)best.count);
            if (index >= best.count)
                VEC_PUSH(arena, best, own);
            else if (own.alignment > best.items[index].alignment ||
                     text_equal(best.items[index].prototype, unknown_prototype))
                best.items[index] = own;
        }
    }
    return best;
}

struct declaration declarations_for(const struct declarations *declarations,
                                    const struct module *module, size_t index) {
    const struct program *program = declarations->program;
    const struct symbol *symbol = &module->summary.symbols.items[index];
    uint32_t node = module->nodes[index];
    if (program_has_body(program, node)) {
        const struct symbol *defined = program_symbol(program, node);
        if (defined->kind != SYMBOL_VARIABLE)
            return (struct declaration){
                summary_prototype(&program_module_of(program, node)->summary, defined)};
        /* A summary does not count beyond that. */
        return (struct declaration){.size = defined->size < UINT32_MAX ? defined->size : 0,
                                    .alignment = defined->alignment};
    }
    if (!has_only_declarations(program, module, index))
        return (struct declaration){0};
    struct declaration best =
        declarations->items[map_get(&declarations->by_name, bytes_of(symbol->name))];
    /* All dynamic shared memory starts at one address, which must suit every file that uses it. */
    if (node == NO_NODE)
        return (struct declaration){.alignment = best.alignment};
    bool knows_better =
        text_equal(summary_prototype(&module->summary, symbol), unknown_prototype) &&
        !text_equal(best.prototype, unknown_prototype);
    return (struct declaration){knows_better ? best.prototype : NULL};
}
