#include "lib/plan/sharing.h"

/* A larger constant has one definition, so that more units do not make a larger image. */
enum { LARGEST_COPIED_BYTES = 1024 };

bool sharing_is_source_location(const struct program *program, uint32_t node) {
    const struct module *module = program_module_of(program, node);
    return program_symbol(program, node)->flags & SYMBOL_SOURCE_LOCATION &&
           module->summary.has_debug_info && !module->is_runtime;
}

enum sharing sharing_of(const struct program *program, uint32_t index) {
    const struct node *node = &program->nodes.items[index];
    const struct symbol *symbol = node->symbol;
    const struct target *target = program->target;
    if (symbol_is_code(symbol))
        return SHARING_CODE;
    if (symbol->binding == BINDING_BORROWED)
        return SHARING_COPIED;
    if (sharing_is_source_location(program, index))
        return symbol->references.count ? SHARING_STATE : SHARING_COPIED; /* its text follows it */
    if (program_is_block_memory(program, symbol))
        return SHARING_PER_BLOCK;

    bool is_named_outside = node->is_exported || symbol->flags & (SYMBOL_KEPT | SYMBOL_IN_SECTION);
    bool is_read_only =
        symbol->flags & SYMBOL_CONSTANT
            ? !(node->is_exported && symbol->flags & SYMBOL_INTERPOSABLE)
            : !is_named_outside && !(node->uses & (SYMBOL_WRITTEN | SYMBOL_ESCAPES));
    if (!is_read_only || symbol->flags & SYMBOL_HOST_WRITTEN)
        return SHARING_STATE;

    /* The runtime hands its strings around, but never compares their addresses. */
    bool address_matters =
        node->uses & SYMBOL_ESCAPES && !(symbol->flags & SYMBOL_SOURCE_LOCATION) &&
        !(symbol->flags & SYMBOL_UNNAMED_ADDRESS && program_module_of(program, index)->is_runtime);
    bool is_in_bank = symbol->address_space && symbol->address_space == target->bank_address_space;
    return is_named_outside || address_matters || is_in_bank || symbol->size > LARGEST_COPIED_BYTES
               ? SHARING_READ_ONLY
               : SHARING_COPIED;
}
