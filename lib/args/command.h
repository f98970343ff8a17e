/* The wrapper's command line, in the dialects of all supported LLVM versions at once. */
#pragma once

#include "lib/args/linker_words.h"
#include "lib/base/diag.h"

#include <stdio.h>

struct command {
    struct words words;      /* all of them, with response files expanded */
    struct linker_line host; /* those that are not the wrapper's own */

    /* From the environment, as added to the words, and in clang's spelling for the device. */
    struct words extra_link_words;
    struct words extra_compile_words;

    /* NULL when not given. */
    const char *arch;
    const char *compression_level;
    const char *cuda_path;
    const char *host_triple;
    const char *linker_path;
    const char *opt_level;
    const char *pass_remarks;
    const char *pass_remarks_analysis;
    const char *pass_remarks_missed;
    const char *time_trace;
    const char *time_trace_granularity;
    const char *triple;
    const char *wrapper_jobs;

    struct words bitcode_libraries; /* KIND-TRIPLE-ARCH=PATH */
    struct words builtin_bitcode;   /* TRIPLE=PATH */
    struct words compiler_args;
    struct words device_compiler; /* [TRIPLE=]WORD */
    struct words device_linker;   /* [TRIPLE=]WORD */
    struct words linker_args;
    struct words llvm_args;
    struct words override_images; /* KIND=PATH */
    struct words ptxas_args;
    struct words should_extract;

    bool clang_backend;
    bool compress;
    bool device_debug;
    bool dry_run;
    bool embed_bitcode;
    bool emit_fatbin_only;
    bool help;
    bool print_wrapped_module;
    bool save_temps;
    bool verbose;
    bool version;
    bool whole_program;
};

/* `arguments` does not include the program's name. The EXTRA variables are read too. */
int command_parse(struct words arguments, struct command *ret_command, struct diag *diag);

void command_print_help(FILE *out);
