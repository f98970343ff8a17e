#include "lib/plan/declarations.h"

/* Clang declares a function so when the type of a parameter is incomplete. */
static const char unknown_prototype[] = "cc 0 void @f()";

static bool declares_native_function(const struct program *program, const struct node *node) {
    return node->symbol->kind == SYMBOL_FUNCTION && node->definition != NO_NODE &&
           !program->modules.items[node->module].summary.is_native &&
           !program_has_body(program, node->definition);
}

struct declarations declarations_survey(struct arena *arena, const struct program *program) {
    struct declarations declarations = {program, {.arena = arena}};
    for (uint32_t index = 0; index < program->nodes.count; index++) {
        const struct node *node = &program->nodes.items[index];
        if (!program_is_dynamic_shared(program, index) && !declares_native_function(program, node))
            continue;
        uint32_t *best = map_at(&declarations.best, bytes_of(node->symbol->name), index);
        if (node->symbol->alignment > program->nodes.items[*best].symbol->alignment ||
            text_equal(program_prototype(program, *best), unknown_prototype))
            *best = index;
    }
    return declarations;
}

struct declaration declarations_for(const struct declarations *declarations, uint32_t index) {
    const struct program *program = declarations->program;
    const struct node *node = &program->nodes.items[index];
    if (program_has_body(program, node->definition)) {
        const struct symbol *defined = program->nodes.items[node->definition].symbol;
        if (defined->kind != SYMBOL_VARIABLE)
            return (struct declaration){program_prototype(program, node->definition)};
        /* A summary does not count beyond that. */
        return (struct declaration){.size = defined->size < UINT32_MAX ? defined->size : 0,
                                    .alignment = defined->alignment};
    }
    uint32_t best = map_get(&declarations->best, bytes_of(node->symbol->name));
    /* All dynamic shared memory starts at one address, which must suit every file that uses it. */
    if (program_is_dynamic_shared(program, index))
        return (struct declaration){.alignment = program->nodes.items[best].symbol->alignment};
    if (declares_native_function(program, node) &&
        text_equal(program_prototype(program, index), unknown_prototype) &&
        !text_equal(program_prototype(program, best), unknown_prototype))
        return (struct declaration){program_prototype(program, best)};
    return (struct declaration){0};
}
