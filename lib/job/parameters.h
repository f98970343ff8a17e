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

    /* The rest is for AMDGPU. */
    bool reports_registers; /* it has no kernels, so any of its functions may be called that way */
    bool calls_other_units; /* its kernels may, and need these: */
    uint32_t registers[REGISTER_KIND_COUNT];
    uint32_t pinned_bytes;
    VEC(struct pinned_variable) pinned;
};

/* The side file of a unit's JOB_COMPILE, with this encoded. */
#define CALLS_FILE "calls"

struct call_report {
    uint32_t registers[REGISTER_KIND_COUNT]; /* the most that a function uses, if it reports them */
    struct words direct_callees;             /* that it only declares */

    /* Its kernels that call through pointers. They are listed only if it calls_other_units. */
    struct words indirect_callers;
};

/* Returns false, and gives an empty report, if the files have none. */
bool call_report_read(struct arena *arena, struct side_files files, struct call_report *ret_report);

/* JOB_COMPILE. The inputs are bitcode. */
struct compile_parameters {
    struct codegen_options options;
    bool is_unit;         /* its inputs are slices, and it is not the whole program */
    bool guards_openmp;   /* against a fault of OpenMPOpt's: see
                             daemon/worker/llvm/bridge_pipeline.cpp */
    bool is_masked;       /* a JOB_RESTORE follows, which assembles PTX that has more than lines */
    const char *dwo_name; /* of the file for its split debug information; or empty for none */
    bool needs_second_caller; /* for one of its functions: see plan/inlining.h */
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

/* The side files of a JOB_LINK: an encoded struct usage, and if it is asked for lld's map. */
#define USAGE_FILE "usage"
#define MAP_FILE "map"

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
