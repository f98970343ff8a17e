/* What we need from LLVM and lld that their C API lacks. It decides nothing. Workers only: LLVM may
 * end the process at any point. Functions return false after reporting why. */
#pragma once

#include <llvm-c/TargetMachine.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Where messages and results go. They are only borrowed for the call. */
struct bridge_sink {
    void *context;
    void (*message)(void *context, const char *severity, const char *text);
    void (*output)(void *context, const char *data, size_t size);
    void (*temporary)(void *context, const char *name, const char *data, size_t size);
};

/* Registers the targets and their options. */
void bridge_initialise(void);

/* Sets LLVM's global options. The first word names them in messages. */
bool bridge_parse_options(const char *const *words, size_t count, const struct bridge_sink *sink);

/* Has constructors put in .init_array, where the default is .ctors. */
void bridge_use_init_array(LLVMTargetMachineRef machine);

/* What a module leaves in its context shows in the bitcode of the next. */
LLVMContextRef bridge_new_context(void);

/* Gives the unnamed globals names, the same ones every time. Function bodies are read on demand if
 * `lazily`. The module lasts as long as its context, and so must `data`. */
LLVMModuleRef bridge_load(LLVMContextRef context, const void *data, size_t size, bool lazily,
                          const struct bridge_sink *sink);

/* True if the bitcode asks for ThinLTO. */
bool bridge_is_thin(const void *data, size_t size);

bool bridge_is_omittable(LLVMValueRef global);
bool bridge_is_interposable(LLVMValueRef global);
bool bridge_has_metadata(LLVMValueRef global, const char *kind);
bool bridge_call_captures(LLVMValueRef call, LLVMUseRef argument);
bool bridge_has_attribute_starting(LLVMValueRef function, const char *prefix);
bool bridge_names_its_comdat(LLVMValueRef global);

/* The section that a function or variable asks for, by attribute or by #pragma clang section. */
const char *bridge_section(LLVMValueRef global, size_t *ret_size);

/* Debug information does not count. */
bool bridge_metadata_mentions_globals(LLVMValueRef global);
bool bridge_flags_mention_globals(LLVMModuleRef module);

/* Outputs the IR of a module that has only this one's flags, less those whose keys are in
 * `left_out`, which ends with NULL. */
void bridge_print_flags(LLVMModuleRef module, const char *const *left_out,
                        const struct bridge_sink *sink);

/* The bytes of a constant array or vector of numbers; for another value, NULL. */
const uint8_t *bridge_constant_data(LLVMValueRef value, size_t *ret_size);

/* The reverse. Before LLVM 19, the C API takes the size in 32 bits. */
LLVMValueRef bridge_constant_bytes(LLVMContextRef context, const void *data, size_t size);

/* Gives the address of a variable that has been put at one. Returns false for any other. */
bool bridge_fixed_address(LLVMValueRef variable, uint32_t *ret_address);

/* No pass will mark it as a tail call, unless the source demands one. */
void bridge_forbid_tail_call(LLVMValueRef call);

/* Spells the calling convention, the types, and the attributes that decide how arguments are
 * passed, of a function or a call. The text lasts until the next call. */
const char *bridge_prototype(LLVMValueRef function_or_call);

/* True if the optimiser knows it as a function of the target's C library. */
bool bridge_is_standard_function(LLVMValueRef function);

/* Calls `visit` with the name of each function that code generation may add calls to. */
void bridge_each_libcall(LLVMModuleRef module, void (*visit)(void *context, const char *name),
                         void *context);

struct bridge_slice_entry {
    const char *name;
    const char *new_name;
    bool with_body;
    bool is_borrowed;
    bool is_local;
    bool needs_second_caller;
    bool is_constant;
    bool is_kept;
    int visibility; /* LLVMVisibility */
    unsigned address_space;
    const char *prototype; /* as in struct declaration, with the next two */
    unsigned size;
    unsigned alignment;
};

struct bridge_slice {
    const struct bridge_slice_entry *entries;
    size_t entry_count;
    const uint64_t *namesakes;
    size_t namesake_count;
    bool is_inline_function;
    bool is_declarations;
};

/* Outputs the bitcode of a new module for each slice, which has just its entries, in their order.
 * A slice of declarations must be the only one. */
bool bridge_slice_module(LLVMModuleRef module, const struct bridge_slice *slices, size_t count,
                         const struct bridge_sink *sink);

/* Calls `visit` for each name in its debug information that another file may use for something
 * else, with hashes of the name and its meaning. That of a variable is 0. Returns true if the
 * module has more debug information than lines. */
bool bridge_describe_debug_info(LLVMModuleRef module,
                                void (*visit)(void *context, uint64_t name, uint64_t meaning),
                                void *context);

struct bridge_mask {
    void *context;

    /* Returns a new placeholder for the text. */
    const char *(*add_string)(void *context, const char *text, size_t size);

    /* Gets the real lines in order, and returns the number for the first. */
    uint32_t (*add_lines)(void *context, const uint32_t *lines, size_t count);
};

/* Outputs each module with placeholders in its debug information. Returns NULL; or else what it
 * cannot mask, having output nothing. */
const char *bridge_mask_modules(const LLVMModuleRef *modules, size_t count,
                                const struct bridge_mask *request, const struct bridge_sink *sink);

struct bridge_input {
    const void *data;
    size_t size;
    const char *label; /* for LLVM's messages */
};

struct bridge_pinned {
    const char *name;
    unsigned address;
    unsigned alignment;
    bool escapes;
};

/* The function that uses as many registers as those of other units do. */
#define REGISTER_STAND_IN "offload-linkd.registers"

/* As struct pointer_parameters describes them. */
struct bridge_pointers {
    const char *const *copies;
    size_t copy_count;
    const struct bridge_pinned *pinned;
    size_t pinned_count;
    unsigned pinned_bytes;
    const uint32_t *callee_registers; /* VGPRs, AGPRs and SGPRs; or NULL */
};

enum bridge_pass { BRIDGE_OPENMP_OPT, BRIDGE_LOWER_LDS };

struct bridge_lto {
    const char *triple;
    const char *processor;
    const char *const *features;
    size_t feature_count;
    unsigned opt_level;
    unsigned codegen_level;
    unsigned partitions;
    const char *pipeline;        /* in place of LTO's, unless empty */
    const char *second_pipeline; /* run afterwards, without OpenMPOpt; unless empty */
    const char *record_file;     /* for the optimisation record, unless empty */
    const char *record_format;
    const char *record_passes;
    const char *dwo_file; /* for split debug information, unless empty */
    const char *dwo_name; /* what the object calls that file */
    bool sees_whole_program;
    bool keeps_temporaries;
    bool emits_bitcode;
    bool emits_assembly;
    bool is_position_independent;
    bool has_section_per_symbol;

    /* Makes all but the exports internal, even what LTO would keep, and keeps all of those. */
    bool is_unit;

    /* Runs LTO's pipeline with a guard for OpenMP code, in place of `pipeline`. */
    bool guards_openmp;

    /* Runs LTO's pipeline so that `around_pass` is called, unless `pipeline` replaces it. */
    bool watches_passes;

    /* IR from bridge_print_flags, to be merged with the inputs' flags. */
    const char *const *module_flags;
    size_t module_flags_count;

    /* Internal functions that must stay as they are, since passes may add calls to them. */
    const char *const *late_callees;
    size_t late_callee_count;

    bool needs_second_caller;
    struct bridge_pointers pointers;

    const struct bridge_input *inputs;
    size_t input_count;

    void *context;
    bool (*prevails)(void *context, size_t input, const char *name, size_t name_size);
    bool (*is_exported)(void *context, const char *name, size_t name_size);
    void (*around_pass)(void *context, LLVMModuleRef module, enum bridge_pass pass, bool is_after);
    void (*before_codegen)(void *context, LLVMModuleRef module);

    /* Unless it is NULL, it is told of each AMDGPU function's VGPRs, AGPRs and SGPRs, and frame. */
    void (*note_machine_code)(void *context, LLVMValueRef function, const uint32_t *registers,
                              uint32_t frame_bytes);
};

/* Links, optimises and compiles. Outputs an object for each partition and each ThinLTO input. The
 * module that `before_codegen` gets of a unit lasts as long as the process. */
bool bridge_run_lto(const struct bridge_lto *request, const struct bridge_sink *sink);

/* Outputs the triple, then the processor, of an object file. */
bool bridge_describe_object(const void *data, size_t size, const struct bridge_sink *sink);

/* The first eight bytes of the MD5 sum, little-endian. */
uint64_t bridge_short_md5(const void *data, size_t size);

/* Spells a symbol as lld does. The caller frees the result. */
char *bridge_demangle(const char *name);

/* Runs ld.lld in this process. What it prints becomes one message with no severity. */
bool bridge_run_lld(const char *const *arguments, size_t count, const struct bridge_sink *sink);

#ifdef __cplusplus
}
#endif
