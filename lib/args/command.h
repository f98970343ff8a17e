/* The wrapper's command line, in the dialects of all supported LLVM versions at once. */
#pragma once

#include "lib/args/linker_words.h"
#include "lib/base/diag.h"

struct command {
    struct words words;      /* all of them, with response files expanded */
    struct linker_line host; /* those that are not the wrapper's own */

    /* NULL when not given. */
    const char *linker_path;
    const char *host_triple;
    const char *cuda_path;
    const char *opt_level;
    const char *wrapper_jobs;

    struct words device_compiler; /* [TRIPLE=]WORD */
    struct words device_linker;   /* [TRIPLE=]WORD */
    struct words llvm_args;
    struct words ptxas_args;
    struct words should_extract;

    bool device_debug;
    bool verbose;

    /* The first option that only the stock wrapper implements, or NULL. */
    const char *stock_only_option;
};

/* `arguments` does not include the program's name. */
int command_parse(struct words arguments, struct command *ret_command, struct diag *diag);
