#include "lib/plan/obstacle.h"

#include "lib/plan/names.h"

#include <string.h>

static const char *obstacle_in(const struct program *program, const struct module *module) {
    if (module->summary.unsplit_reason && *module->summary.unsplit_reason)
        return module->summary.unsplit_reason;
    for (uint32_t i = 0; i < module->summary.symbols.count; i++) {
        uint32_t index = module->first_node + i;
        const struct node *node = &program->nodes.items[index];
        const struct symbol *symbol = node->symbol;
        /* The alias would keep a body that its name no longer means. */
        if (symbol->flags & SYMBOL_ALIASED && node->definition != index)
            return "an alias of a function that another file overrides";
        /* Common variables merge to the largest, which only LTO over all of them works out. */
        if (symbol->flags & SYMBOL_COMMON && node->definition != NO_NODE &&
            symbol->size > program->nodes.items[node->definition].symbol->size)
            return "a common variable whose size differs between files";
        /* Block memory is private to each unit, so an object could not name it. */
        if (node->is_named_by_object && symbol->address_space &&
            symbol->address_space == program->target->block_address_space)
            return "shared memory that a native object uses";
        /* LLVM cannot see the registers that a native callee uses, so it gives the kernel the
         * maximum over all functions in the module. A unit has fewer, and could get too few. */
        if (program->target->needs_whole_call_graph && symbol->kind == SYMBOL_FUNCTION &&
            !module->summary.is_native && node->definition != NO_NODE &&
            !program_has_body(program, node->definition))
            return "a call into a native object";
        if (strstr(symbol->name, PLACEHOLDER_PREFIX) || strstr(symbol->name, SHARED_LOCAL_SUFFIX))
            return "a name like those that offload-linkd makes up";
    }
    return NULL;
}

const char *obstacle_to_cutting(struct arena *arena, const struct program *program,
                                const struct codegen_options *options) {
    VEC_EACH (module, program->modules) {
        const char *obstacle = obstacle_in(program, module);
        if (obstacle)
            return text_format(arena, "%s has %s", module->input->name, obstacle);
        if (module->is_runtime && !options->opt_level)
            return "the OpenMP runtime is linked at -O0";
    }
    return NULL;
}
