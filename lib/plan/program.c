#include "lib/plan/program.h"

#include "lib/plan/names.h"
#include "lib/plan/order.h"

#include <errno.h>

const struct module *program_module_of(const struct program *program, uint32_t node) {
    return &program->modules.items[program->nodes.items[node].module];
}

const char *program_prototype(const struct program *program, uint32_t node) {
    uint32_t number = program->nodes.items[node].symbol->prototype;
    return number ? program_module_of(program, node)->summary.prototypes.items[number - 1] : "";
}

bool program_is_dynamic_shared(const struct program *program, uint32_t index) {
    const struct node *node = &program->nodes.items[index];
    return node->definition == NO_NODE && node->symbol->address_space &&
           node->symbol->address_space == program->target->block_address_space;
}

bool program_needs_anyway(const struct program *program, uint32_t node) {
    const struct symbol *symbol = program->nodes.items[node].symbol;
    return program->nodes.items[node].is_exported || symbol->binding == BINDING_LIST ||
           (symbol->binding == BINDING_LOCAL && symbol->flags & SYMBOL_KEPT);
}

bool program_has_body(const struct program *program, uint32_t node) {
    return node != NO_NODE && program->nodes.items[node].definition == node &&
           !program_module_of(program, node)->summary.is_native;
}

uint32_t program_find_body(const struct program *program, const char *name) {
    uint32_t node = map_get(&program->globals, bytes_of(name));
    return node != MAP_ABSENT && program_has_body(program, node) ? node : NO_NODE;
}

uint32_t program_follow(const struct program *program, uint32_t from, struct reference reference) {
    uint32_t named = program_module_of(program, from)->first_node + reference.symbol;
    uint32_t node = program->nodes.items[named].definition;
    return program_has_body(program, node) ? node : NO_NODE;
}

static bool is_openmp_runtime(const struct summary *summary) {
    bool starts_kernels = false;
    VEC_EACH (symbol, summary->symbols) {
        if (symbol->flags & SYMBOL_KERNEL)
            return false;
        starts_kernels |=
            symbol->binding >= BINDING_WEAK && text_equal(symbol->name, "__kmpc_target_init");
    }
    return starts_kernels;
}

/* Settles which of two symbols of one name prevails. Returns false if neither may give way. */
static bool compete(struct program *program, uint32_t *holder, uint32_t challenger) {
    enum binding held = program->nodes.items[*holder].symbol->binding;
    enum binding offered = program->nodes.items[challenger].symbol->binding;
    bool holder_is_spare = program_module_of(program, *holder)->is_speculative;
    bool challenger_is_spare = program_module_of(program, challenger)->is_speculative;
    bool both_strong = held == BINDING_STRONG && offered == BINDING_STRONG;
    bool is_library = program_module_of(program, challenger)->input->source > INPUT_MEMBER;
    bool gives_way = holder_is_spare && !challenger_is_spare && (both_strong || !is_library);
    if (offered > held || (offered == held && gives_way))
        *holder = challenger;
    return !both_strong || holder_is_spare || challenger_is_spare;
}

static int add_nodes(struct program *program, uint32_t module_index, bool allow_duplicates,
                     struct diag *diag) {
    struct module *module = &program->modules.items[module_index];
    module->first_node = (uint32_t)program->nodes.count;
    module->is_runtime = is_openmp_runtime(&module->summary);
    program->languages |= module->input->languages;
    program->has_printf_formats |= module->summary.has_printf_formats;
    int r = 0;
    VEC_EACH (symbol, module->summary.symbols) {
        uint32_t node = (uint32_t)program->nodes.count;
        VEC_PUSH(diag->arena, program->nodes,
                 (struct node){.symbol = symbol, .module = module_index, .definition = node});
        if (symbol->binding >= BINDING_LOCAL)
            continue;
        uint32_t *holder = map_at(&program->globals, bytes_of(symbol->name), node);
        if (*holder != node && !compete(program, holder, node) && !allow_duplicates)
            r = diag_error(diag, -EEXIST, "duplicate device symbol %s, defined in %s and in %s",
                           names_describe(diag->arena, symbol->name),
                           program_module_of(program, *holder)->input->name, module->input->name);
    }
    return r;
}

static void bind_node(struct program *program, uint32_t index) {
    struct node *node = &program->nodes.items[index];
    if (node->symbol->binding < BINDING_LOCAL)
        node->definition = map_get(&program->globals, bytes_of(node->symbol->name));
    struct node *definition = &program->nodes.items[node->definition];
    if (definition->symbol->binding <= BINDING_UNDEFINED) {
        node->definition = NO_NODE;
        return;
    }
    definition->uses |= node->symbol->flags & (SYMBOL_WRITTEN | SYMBOL_ESCAPES | SYMBOL_LENT);
    definition->is_multiply_defined |= node != definition && node->symbol->binding >= BINDING_WEAK;
    definition->is_named_by_object |= program_module_of(program, index)->summary.is_native;
    definition->is_declared_hidden |= node->symbol->visibility == VISIBILITY_HIDDEN;
    definition->is_exported |= (node->symbol->flags & SYMBOL_KEPT) != 0;
}

/* As the stock tools decide it, except that every kernel is exported. */
static bool is_exported(const struct node *node, const struct module *module, bool runs_in_linker) {
    const struct symbol *symbol = node->symbol;
    if (!symbol_is_global_definition(symbol))
        return false;
    if (node->is_exported || node->is_named_by_object || symbol->flags & SYMBOL_KERNEL)
        return true;
    /* To a linker, one hidden declaration hides the symbol. */
    bool hidden = symbol->visibility == VISIBILITY_HIDDEN ||
                  (node->is_declared_hidden && symbol->kind != SYMBOL_VARIABLE && runs_in_linker);
    return !hidden && !module->input->is_builtin && !(symbol->flags & SYMBOL_OMITTABLE);
}

int program_resolve(struct modules modules, const struct device_options *options,
                    struct program *ret_program, struct diag *diag) {
    modules = order_modules(diag->arena, modules, options->codegen.runs_in_linker);
    struct program program = {.target = target_find(options->codegen.triple),
                              .modules = modules,
                              .globals = {.arena = diag->arena}};
    int r = 0;
    for (uint32_t i = 0; i < modules.count; i++)
        if (add_nodes(&program, i, options->allow_multiple_definition, diag) < 0)
            r = -EEXIST;
    if (r < 0)
        return r;
    program.has_openmp = program.languages & LANGUAGE_OPENMP ||
                         map_get(&program.globals, bytes_of("__kmpc_target_init")) != MAP_ABSENT;
    for (uint32_t i = 0; i < program.nodes.count; i++)
        bind_node(&program, i);
    VEC_EACH (node, program.nodes)
        node->is_exported =
            is_exported(node, &modules.items[node->module], options->codegen.runs_in_linker);
    *ret_program = program;
    return 0;
}

static struct bytes identity_of(const struct symbol *const *symbol) {
    return (struct bytes){(const uint8_t *)symbol, sizeof(const void *)};
}

void program_add_findings(struct arena *arena, struct program *program, struct late_calls calls,
                          struct symbol_list unmasked_roots, struct symbol_list unused) {
    if (!calls.count && !unmasked_roots.count && !unused.count)
        return;
    program->late_callees = ARENA_NEW(arena, struct node_list, program->nodes.count);
    AUTO_ARENA struct arena scratch = {0};
    struct map nodes = {.arena = &scratch};
    for (uint32_t i = 0; i < program->nodes.count; i++)
        map_at(&nodes, identity_of(&program->nodes.items[i].symbol), i);
    VEC_EACH (root, unmasked_roots) {
        uint32_t node = map_get(&nodes, identity_of(root));
        if (node != MAP_ABSENT)
            program->nodes.items[node].cannot_be_masked = true;
    }
    VEC_EACH (variable, unused) {
        uint32_t node = map_get(&nodes, identity_of(variable));
        if (node != MAP_ABSENT)
            program->nodes.items[node].is_unused = true;
    }
    VEC_EACH (call, calls) {
        uint32_t caller = map_get(&nodes, identity_of(&call->caller));
        uint32_t callee = map_get(&nodes, identity_of(&call->callee));
        callee = callee == MAP_ABSENT ? NO_NODE : program->nodes.items[callee].definition;
        if (caller == MAP_ABSENT || !program_has_body(program, callee))
            continue;
        VEC_PUSH(arena, program->late_callees[caller], callee);
        program->nodes.items[callee].is_late_callee = true;
    }
}

bool program_module_overrides(const struct program *program, const struct module *module) {
    for (uint32_t i = 0; i < module->summary.symbols.count; i++)
        if (program->nodes.items[module->first_node + i].is_multiply_defined)
            return true;
    return false;
}

struct words program_kernels(struct arena *arena, const struct program *program) {
    struct words kernels = {0};
    for (uint32_t i = 0; i < program->nodes.count; i++) {
        const struct node *node = &program->nodes.items[i];
        if (node->definition == i && node->symbol->flags & SYMBOL_KERNEL)
            VEC_PUSH(arena, kernels, node->symbol->name);
    }
    return kernels;
}

struct imports program_imports(struct arena *arena, const struct program *program) {
    struct imports imports = {0};
    struct map seen = {.arena = arena};
    for (uint32_t i = 0; i < program->nodes.count; i++) {
        const struct node *node = &program->nodes.items[i];
        const char *name = node->symbol->name;
        bool is_missing =
            node->definition == NO_NODE ||
            program->nodes.items[node->definition].symbol->binding == BINDING_BORROWED;
        if (is_missing && map_add(&seen, bytes_of(name)))
            VEC_PUSH(arena, imports,
                     (struct import){
                         name, text_format(arena, "error: undefined device symbol %s, used in %s",
                                           names_describe(arena, name),
                                           program_module_of(program, i)->input->name)});
    }
    return imports;
}
