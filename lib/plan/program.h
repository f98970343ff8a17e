/* The whole device program, after archive members are chosen and symbols are resolved.
 * Every unit is cut from this one graph, so all of them see the same definitions. */
#pragma once

#include "lib/base/map.h"
#include "lib/job/job.h"
#include "lib/job/request.h"
#include "lib/plan/summary.h"
#include "lib/targets/target.h"

#define NO_NODE UINT32_MAX

struct module {
    const struct device_input *input;
    struct blob blob;
    struct summary summary;
    uint32_t host_member; /* for an INPUT_HOST_LIBRARY, its index in the request */
    uint32_t first_node;
    bool is_runtime;      /* the OpenMP device runtime */
    bool is_linked_whole; /* a host member that the host link takes, needed or not */
    bool is_speculative;  /* an archive member taken for its kernels, which nothing refers to */
};

struct modules {
    VEC_FIELDS(struct module);
};

/* There is a node for every symbol of every module. */
struct node {
    const struct symbol *symbol;
    uint32_t module;
    uint32_t definition; /* the node that the name means, or NO_NODE if nothing defines it */

    /* The rest is set on definitions, from all the symbols that resolve to them. */
    uint32_t uses;            /* SYMBOL_WRITTEN, SYMBOL_ESCAPES and SYMBOL_LENT */
    bool is_exported;         /* something other than the bitcode needs it by name */
    bool is_multiply_defined; /* so which module it comes from depends on the link order */
    bool is_named_by_object;
    bool is_declared_hidden;
    bool is_late_callee;
    bool cannot_be_masked; /* an earlier plan's unit, of which it was a root, could not */
    bool is_unused;        /* optimising removes every use of this variable */
};

struct node_list {
    VEC_FIELDS(uint32_t);
};

struct program {
    const struct target *target;
    struct modules modules; /* in link order */
    VEC(struct node) nodes;
    struct map globals; /* a name, to its prevailing node, defined or not */
    uint32_t languages;
    bool has_printf_formats;
    bool has_openmp;                /* also where no container says so */
    struct node_list *late_callees; /* for each node, unless NULL: see late.h */
};

/* A call that is not in the bitcode. */
struct late_call {
    const struct symbol *caller;
    const struct symbol *callee;
};

struct late_calls {
    VEC_FIELDS(struct late_call);
};

/* Keeps the objects, and the archive members that bring kernels or define what the objects or
 * `wanted` name. */
struct modules program_select_modules(struct arena *arena, struct modules candidates,
                                      struct words wanted);

/* Puts the modules in link order, and resolves their symbols. Reports duplicate definitions. */
int program_resolve(struct modules modules, const struct device_options *options,
                    struct program *ret_program, struct diag *diag);

struct symbol_list {
    VEC_FIELDS(const struct symbol *);
};

/* Adds what earlier plans have shown: see late.h. */
void program_add_findings(struct arena *arena, struct program *program, struct late_calls calls,
                          struct symbol_list unmasked_roots, struct symbol_list unused);

const struct module *program_module_of(const struct program *program, uint32_t node);

/* Returns how a function is called, as LLVM IR: "cc 0 float @f(ptr, i8 signext)". It is empty for a
 * variable, and for a native function. */
const char *program_prototype(const struct program *program, uint32_t node);

/* True for shared memory that nothing defines, and whose size a launch gives. */
bool program_is_dynamic_shared(const struct program *program, uint32_t index);

/* True if the image must have a definition, whether or not any code refers to it. */
bool program_needs_anyway(const struct program *program, uint32_t node);

/* True for the prevailing definitions that are bitcode. */
bool program_has_body(const struct program *program, uint32_t node);

/* Returns the body that a name, or a node's reference, leads to; or NO_NODE. */
uint32_t program_find_body(const struct program *program, const char *name);
uint32_t program_follow(const struct program *program, uint32_t from, struct reference reference);

/* True if one of the module's definitions prevails over another module's. */
bool program_module_overrides(const struct program *program, const struct module *module);

struct words program_kernels(struct arena *arena, const struct program *program);
struct imports program_imports(struct arena *arena, const struct program *program);
