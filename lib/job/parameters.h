/* The parameters of each kind of job. Extracting has none. */
#pragma once

#include "lib/job/request.h"

/* JOB_SUMMARISE has none, unless its one input is from nvcc: then they are the architecture's name.
 * It gives an output for each input. */

/* JOB_SLICE has for each input a list of encoded struct slice, and gives an output for each slice.
 */
struct slice_parameters {
    VEC_FIELDS(struct bytes_list);
};

/* Starting a job takes longer than reading a module this small, so several of those share one. */
enum { SMALL_MODULE_BYTES = 12 << 10, SMALL_MODULES_IN_A_JOB = 16 };

/* A job knows no file's name, so LLVM's messages call input N this, N in decimal, and '>'. */
#define INPUT_LABEL "<input "

/* The side file of a JOB_COMPILE that lists, as encoded words, what its objects leave undefined. */
#define UNDEFINED_FILE "undefined"

/* The side file that holds split debug information. */
#define DWO_FILE "dwo"

/* JOB_MASK has as words the originals of the unit's placeholders so far. It gives an output for
 * each slice, and then an encoded struct debug_mask. If it cannot, it gives only a message that
 * says why. */

enum register_kind {
    REGISTERS_VECTOR,
    REGISTERS_ACCUMULATOR,
    REGISTERS_SCALAR,
    REGISTER_KIND_COUNT
};

/* An LDS variable that has one address in every unit. */
struct pinned_variable {
    const char *name;
    uint32_t address;
    uint32_t alignment;
    bool escapes; /* a pointer from elsewhere may lead to it */
};

/* What a unit has to do with functions that are called through pointers: see plan/pointers.h. */
struct pointer_parameters {
    struct words copies; /* it has these to call directly, but their addresses are another unit's */

    bool calls_indirectly; /* its own code does, or it has constructors */

    /* The rest is for AMDGPU. */
    bool reports_registers; /* it has no kernels, so any of its functions may be called that way */
    bool calls_other_units; /* its kernels may, and need these: */
    uint32_t registers[REGISTER_KIND_COUNT];
    bool passes_printf_buffer;
    uint32_t pinned_bytes;
    VEC(struct pinned_variable) pinned;
};

/* True if an AMDGPU unit has to say what each of its functions uses. */
static inline bool pointers_need_measuring(const struct pointer_parameters *pointers) {
    return pointers->reports_registers || pointers->calls_indirectly;
}

/* Raises each kind's count to at least that in `least`. */
void registers_raise(uint32_t *registers, const uint32_t *least);

#define NO_ADDRESS UINT32_MAX

/* A kernel of which there is something to check. Its callees count as part of it. */
struct kernel_report {
    const char *name;
    struct words prototypes; /* of its calls through pointers, on NVPTX */
    bool calls_indirectly;
    bool is_in_doubt; /* it has a call whose target the unit lacks, and that stock might know */
    struct words doubted_variables; /* it is in doubt too, unless units vary all of these */
    bool uses_dynamic_lds;

    /* The rest is for AMDGPU. */
    uint32_t dynamic_lds_start;              /* as its callees have it; or NO_ADDRESS */
    uint32_t registers[REGISTER_KIND_COUNT]; /* without its callees' */
    uint64_t stack_bytes;                    /* as far as its calls can be followed */
};

/* The side file of a unit's JOB_COMPILE, with this encoded. */
#define CALLS_FILE "calls"

struct call_report {
    const char *fault; /* why its code is wrong outside the whole program; or NULL or empty */
    struct words direct_callees;   /* that it only declares */
    struct words addresses_taken;  /* of any unit's functions, on NVPTX */
    struct words varied_variables; /* of other units, whose values stock cannot know either */
    VEC(struct kernel_report) kernels;

    /* These are for AMDGPU's functions other than kernels, if pointers_need_measuring. */
    uint32_t registers[REGISTER_KIND_COUNT]; /* the most that one uses */
    uint64_t nested_stack_bytes; /* the sum for those that a pointer may lead to and are in doubt */
    uint64_t deepest_stack_bytes; /* the most for any other that a pointer may lead to */
};

/* Returns false, and gives an empty report, if the files have none. */
bool call_report_read(struct arena *arena, struct side_files files, struct call_report *ret_report);

/* JOB_COMPILE. The inputs are bitcode. */
struct compile_parameters {
    struct codegen_options options;
    bool is_unit;         /* its inputs are slices, and it is not the whole program */
    bool guards_openmp;   /* against OpenMPOpt's faults */
    bool is_fallback;     /* it is the whole program, because its units failed a check */
    bool is_masked;       /* a JOB_RESTORE follows, which assembles PTX that has more than lines */
    const char *dwo_name; /* of the file for its split debug information; or empty for none */
    bool needs_second_caller; /* for one of its functions: see plan/inlining.h */
    bool has_dynamic_lds;     /* it is an AMDGPU unit, and its code refers to some */
    struct pointer_parameters pointers;
    struct words exports;
    struct words late_callees;    /* a unit's private functions that passes may add calls to */
    struct words module_flags;    /* each distinct set in the program, if a unit may lack some */
    VEC(struct words) overridden; /* for each input, the definitions that do not prevail; or none */
};

/* JOB_RESTORE. The inputs are a mask, the unit's code, and its .dwo file if it has one. It gives
 * what a compile with real values would. If it cannot, it gives only a message that says why. */
struct restore_parameters {
    struct codegen_options options;
    struct words messages; /* of the compile */
};

/* The side files of a JOB_LINK: an encoded struct usage; lld's map, if it is asked for; and if the
 * image does not meet its needs, a text that says how. */
#define USAGE_FILE "usage"
#define MAP_FILE "map"
#define FAULT_FILE "fault"

struct kernel_needs {
    const char *name;
    struct words prototypes; /* as in struct kernel_report */
    bool is_in_doubt;        /* likewise, with the next two */
    bool uses_dynamic_lds;
    uint32_t dynamic_lds_start;
    bool calls_out; /* LLVM cannot follow all of its calls, so it needs the rest */
    uint32_t registers[REGISTER_KIND_COUNT];
    uint32_t lds_bytes;
    uint32_t stack_bytes; /* the link sees to this one itself */
};

/* A function whose address the image has. */
struct pointer_target {
    const char *name;
    const char *prototype; /* of its definition */
};

/* What an image that is linked from units is checked against. */
struct image_needs {
    bool is_split;
    bool has_openmp;
    VEC(struct kernel_needs) kernels;
    VEC(struct pointer_target) pointer_targets;
};

/* JOB_LINK. The inputs are objects. For a CPU target, so are the outputs. */
struct link_parameters {
    const char *triple;
    const char *arch;
    struct words linker_args;
    bool is_bitcode; /* the one input is the image */
    bool runs_spirv_opt;
    bool writes_map;
    VEC(struct words) originals; /* for each input, the text that each placeholder stands for */
    struct words kernels;        /* all of which must be in the result */
    struct words symbol_order;   /* lld lists these first in the image's symbol table */
    struct image_needs needs;
};

/* JOB_OWN_LINK has the linker's pathless words (args/device_words.h), encoded. Its tools say which
 * linker that is. */

/* JOB_WRAP. The inputs are the images of one language. */
struct wrap_parameters {
    struct wrap_options options;
    uint32_t language;
    struct words triples;
    struct words archs;
};

void compile_parameters_code(struct codec *codec, struct compile_parameters *parameters);
void slice_parameters_code(struct codec *codec, struct slice_parameters *parameters);
void call_report_code(struct codec *codec, struct call_report *report);
void restore_parameters_code(struct codec *codec, struct restore_parameters *parameters);
void link_parameters_code(struct codec *codec, struct link_parameters *parameters);
void wrap_parameters_code(struct codec *codec, struct wrap_parameters *parameters);
