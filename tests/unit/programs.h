/* Builds programs from summaries, for the tests of resolving and planning. */
#pragma once

#include "lib/plan/contents.h"
#include "lib/resolve/members.h"
#include "tests/unit/support.h"

#define AMDGPU "amdgcn-amd-amdhsa"
#define NVPTX "nvptx64-nvidia-cuda"

static struct modules modules;
static const char *triple;
static uint32_t llvm_major;
static struct findings findings;

static inline void add_module(const char *name, enum input_source source) {
    struct device_input *input = ARENA_NEW(arena, struct device_input, 1);
    *input = (struct device_input){name, .languages = source <= INPUT_MEMBER ? LANGUAGE_HIP : 0,
                                   .is_optional = source != INPUT_OBJECT, .source = source};
    VEC_PUSH(arena, modules,
             (struct module){input, .summary.is_native = source == INPUT_HOST_LIBRARY});
}

static inline void begin_program(void) {
    modules = (struct modules){0};
    findings = (struct findings){.arena = arena};
    triple = AMDGPU;
    llvm_major = 22;
    add_module("main.o", INPUT_OBJECT);
}

/* Adds to the last module a hidden symbol, which may refer to the one of that index. */
static inline int add(struct symbol symbol, int referred, enum reference_kind kind) {
    struct summary *summary = &modules.items[modules.count - 1].summary;
    symbol.visibility = VISIBILITY_HIDDEN;
    if (referred >= 0)
        VEC_PUSH(arena, symbol.references, (struct reference){(uint32_t)referred, kind});
    VEC_PUSH(arena, summary->symbols, symbol);
    return (int)summary->symbols.count - 1;
}

static inline struct symbol function(const char *name, enum binding binding, uint32_t flags,
                                     uint32_t size) {
    return (struct symbol){name, SYMBOL_FUNCTION, binding, .flags = flags, .size = size};
}

static inline int add_kernel(const char *name, uint32_t size, int referred,
                             enum reference_kind kind) {
    return add(function(name, BINDING_STRONG, SYMBOL_KERNEL, size), referred, kind);
}

static inline void refer(int from, int to, enum reference_kind kind) {
    struct symbol *symbols = modules.items[modules.count - 1].summary.symbols.items;
    VEC_PUSH(arena, symbols[from].references, (struct reference){(uint32_t)to, kind});
}

static inline int refer_to(const char *name) {
    return add(function(name, BINDING_UNDEFINED, 0, 0), -1, 0);
}

/* It is dynamic if its size is 0. */
static inline struct symbol block_variable(const char *name, uint32_t size, uint32_t alignment) {
    return (struct symbol){name,
                           SYMBOL_VARIABLE,
                           size ? BINDING_STRONG : BINDING_UNDEFINED,
                           .flags = SYMBOL_WRITTEN,
                           .address_space = 3,
                           .size = size,
                           .alignment = alignment};
}

/* Adds a function whose address the kernel `takes_NAME` takes. */
static inline int add_target(const char *name, int used) {
    int target = add(function(name, BINDING_STRONG, SYMBOL_ESCAPES, 10), used, REFERENCE_ADDRESS);
    add_kernel(text_format(arena, "takes_%s", name), 10, target, REFERENCE_ADDRESS);
    return target;
}

static inline int resolve(struct program *ret_program) {
    struct device_options options = {.codegen = {triple, .runs_in_linker = llvm_major > 19}};
    return program_resolve(members_select(arena, modules, findings_wanted_names(arena, &findings)),
                           &options, ret_program, &diag);
}

static inline struct program *resolved(void) {
    struct program *program = ARENA_NEW(arena, struct program, 1);
    assert_int_equal(resolve(program), 0);
    return program;
}

static inline struct words link_order(void) {
    struct words names = {0};
    struct modules linked = resolved()->modules;
    VEC_EACH (module, linked)
        WORDS_ADD(arena, names, module->input->name);
    return names;
}

static inline struct graph *graph_of(const struct program *program) {
    struct graph *graph = ARENA_NEW(arena, struct graph, 1);
    *graph = graph_build(arena, program, &findings);
    return graph;
}

/* As a link does, it plans again for each finding. */
static inline struct plan *plan_of(enum split_mode split) {
    struct plan *plan = ARENA_NEW(arena, struct plan, 1);
    for (int plans = 1; !plan_units(arena, graph_of(resolved()), split, &findings, plan); plans++)
        assert_in_range(plans, 1, 3);
    return plan;
}

/* Returns each unit as the names of its roots. */
static inline struct words planned(enum split_mode split) {
    const struct plan *plan = plan_of(split);
    struct words units = {0};
    VEC_EACH (unit, plan->owners.units) {
        struct words names = {0};
        VEC_EACH (root, unit->roots)
            WORDS_ADD(arena, names, program_symbol(plan->placement.program, *root)->name);
        VEC_SORT(names, words_compare);
        WORDS_ADD(arena, units, words_join(arena, names, " "));
    }
    VEC_SORT(units, words_compare);
    return units;
}
