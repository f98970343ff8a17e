#include "lib/resolve/program.h"

#include "lib/names/display.h"
#include "lib/resolve/order.h"

#include <errno.h>

bool program_takes_from(const struct program *program, const struct module *module, size_t index) {
    return module->nodes[index] != NO_NODE &&
           program_symbol(program, module->nodes[index]) == &module->summary.symbols.items[index];
}

uint32_t program_find_body(const struct program *program, const char *name) {
    uint32_t node = map_get(&program->globals, bytes_of(name));
    return program_has_body(program, node) ? node : NO_NODE;
}

uint32_t program_follow(const struct program *program, uint32_t from, struct reference reference) {
    uint32_t node = program_module_of(program, from)->nodes[reference.symbol];
    return program_has_body(program, node) ? node : NO_NODE;
}

uint32_t program_aliasee(const struct program *program, uint32_t node) {
    const struct symbol *symbol = program_symbol(program, node);
    return symbol->kind == SYMBOL_ALIAS && symbol->references.count
               ? program_follow(program, node, symbol->references.items[0])
               : node;
}

bool program_is_block_memory(const struct program *program, const struct symbol *symbol) {
    return symbol->address_space && symbol->address_space == program->target->block_address_space;
}

bool program_needs_anyway(const struct program *program, uint32_t node) {
    const struct symbol *symbol = program_symbol(program, node);
    return program->nodes.items[node].is_exported || symbol->binding == BINDING_LIST ||
           (symbol->binding == BINDING_LOCAL && symbol->flags & SYMBOL_KEPT);
}

const char *program_describe(struct arena *arena, const struct program *program, uint32_t node) {
    return text_format(arena, "'%s' in %s",
                       names_for_people(arena, program_symbol(program, node)->name),
                       program_module_of(program, node)->input->name);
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

/* The best symbol so far for one global name. Until there are nodes, the program's `globals` and
 * its modules' `nodes` have indices of these. */
struct claim {
    const struct symbol *symbol;
    const struct module *module;
    uint32_t node;
};

struct claims VEC_OF(struct claim);

/* Settles which of two symbols of one name prevails. Returns false if neither may give way. */
static bool compete(struct claim *holder, struct claim challenger) {
    enum binding held = holder->symbol->binding, offered = challenger.symbol->binding;
    bool holder_is_spare = holder->module->is_speculative;
    bool challenger_is_spare = challenger.module->is_speculative;
    bool both_strong = held == BINDING_STRONG && offered == BINDING_STRONG;
    bool is_library = challenger.module->input->source > INPUT_MEMBER;
    bool gives_way = holder_is_spare && !challenger_is_spare && (both_strong || !is_library);
    if (offered > held || (offered == held && gives_way))
        *holder = challenger;
    return !both_strong || holder_is_spare || challenger_is_spare;
}

static int stake_claims(struct program *program, struct module *module, struct claims *claims,
                        bool allows_duplicates, struct arena *scratch, struct diag *diag) {
    int r = 0;
    module->nodes = ARENA_NEW(diag->arena, uint32_t, module->summary.symbols.count);
    for (size_t i = 0; i < module->summary.symbols.count; i++) {
        const struct symbol *symbol = &module->summary.symbols.items[i];
        struct claim claim = {symbol, module, NO_NODE};
        uint32_t next = (uint32_t)claims->count;
        uint32_t index = module->nodes[i] =
            symbol->binding >= BINDING_LOCAL
                ? next
                : *map_at(&program->globals, bytes_of(symbol->name), next);
        if (index >= claims->count)
            VEC_PUSH(scratch, *claims, claim);
        else if (!compete(&claims->items[index], claim) && !allows_duplicates)
            r = diag_error(diag, -EEXIST, "duplicate device symbol %s, defined in %s and in %s",
                           names_describe(diag->arena, symbol->name),
                           claims->items[index].module->input->name, module->input->name);
    }
    return r;
}

static void add_nodes(struct arena *arena, struct program *program, struct claims claims) {
    for (uint32_t index = 0; index < program->modules.count; index++) {
        const struct module *module = &program->modules.items[index];
        for (size_t i = 0; i < module->summary.symbols.count; i++) {
            const struct symbol *symbol = &module->summary.symbols.items[i];
            struct claim *claim = &claims.items[module->nodes[i]];
            if (claim->symbol != symbol)
                continue;
            if (symbol->binding > BINDING_UNDEFINED) {
                claim->node = (uint32_t)program->nodes.count;
                VEC_PUSH(arena, program->nodes, (struct node){symbol, index});
            }
            if (symbol->binding < BINDING_LOCAL)
                *map_at(&program->globals, bytes_of(symbol->name), 0) = claim->node;
        }
    }
}

static void bind_symbols(struct program *program, struct module *module, struct claims claims) {
    for (size_t i = 0; i < module->summary.symbols.count; i++) {
        const struct symbol *symbol = &module->summary.symbols.items[i];
        module->nodes[i] = claims.items[module->nodes[i]].node;
        if (module->nodes[i] >= program->nodes.count)
            continue;
        struct node *node = &program->nodes.items[module->nodes[i]];
        node->uses |= symbol->flags & (SYMBOL_WRITTEN | SYMBOL_ESCAPES | SYMBOL_LENT);
        node->is_multiply_defined |= symbol != node->symbol && symbol->binding >= BINDING_WEAK;
        node->is_named_by_object |= module->summary.is_native;
        node->is_declared_hidden |= symbol->visibility == VISIBILITY_HIDDEN;
        node->is_exported |= (symbol->flags & SYMBOL_KEPT) != 0;
    }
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
    AUTO_ARENA struct arena scratch = {0};
    struct claims claims = {ARENA_NEW(&scratch, struct claim, 1), .capacity = 1};
    bool has_duplicates = false;
    VEC_EACH (module, modules) {
        module->is_runtime = is_openmp_runtime(&module->summary);
        program.languages |= module->input->languages;
        program.has_native_object |= module->summary.is_native;
        program.has_printf_formats |= module->summary.has_printf_formats;
        has_duplicates |= stake_claims(&program, module, &claims,
                                       options->allow_multiple_definition, &scratch, diag) < 0;
    }
    if (has_duplicates)
        return -EEXIST;
    program.has_openmp = program.languages & LANGUAGE_OPENMP ||
                         map_has(&program.globals, bytes_of("__kmpc_target_init"));
    add_nodes(diag->arena, &program, claims);
    VEC_EACH (module, modules)
        bind_symbols(&program, module, claims);
    VEC_EACH (node, program.nodes)
        node->is_exported =
            is_exported(node, &modules.items[node->module], options->codegen.runs_in_linker);
    *ret_program = program;
    return 0;
}

bool program_module_overrides(const struct program *program, const struct module *module) {
    for (size_t i = 0; i < module->summary.symbols.count; i++)
        if (program_takes_from(program, module, i) &&
            program->nodes.items[module->nodes[i]].is_multiply_defined)
            return true;
    return false;
}

struct words program_kernels(struct arena *arena, const struct program *program) {
    struct words kernels = {0};
    VEC_EACH (node, program->nodes)
        if (node->symbol->flags & SYMBOL_KERNEL)
            VEC_PUSH(arena, kernels, node->symbol->name);
    return kernels;
}

struct imports program_imports(struct arena *arena, const struct program *program) {
    struct imports imports = {0};
    struct map seen = {.arena = arena};
    VEC_EACH (module, program->modules) {
        for (size_t i = 0; i < module->summary.symbols.count; i++) {
            const char *name = module->summary.symbols.items[i].name;
            uint32_t node = module->nodes[i];
            if ((node == NO_NODE || program_symbol(program, node)->binding == BINDING_BORROWED) &&
                map_add(&seen, bytes_of(name)))
                VEC_PUSH(
                    arena, imports,
                    (struct import){
                        name, text_format(arena, "error: undefined device symbol %s, used in %s",
                                          names_describe(arena, name), module->input->name)});
        }
    }
    return imports;
}
