/* What we need to know about a linker's command line: its output, and where it finds its inputs.
 * Every word is only observed, never respelled. */
#pragma once

#include "lib/base/text.h"

struct linker_input {
    const char *name;
    size_t word;     /* its index in the line */
    bool is_library; /* named by -l */
    bool is_script;  /* named by -T */
    bool whole_archive;
    bool static_only;
    bool is_lazy; /* an object that is treated as an archive member */
};

struct linker_inputs VEC_OF(struct linker_input);

struct linker_line {
    bool is_microsoft;  /* set it first: the words are link.exe's */
    bool is_for_device; /* likewise. There, as in lld, --start-lib outranks --whole-archive */
    struct words words;
    struct linker_inputs inputs;
    struct words library_paths;
    struct words run_paths;
    const char *output;  /* NULL if not given */
    size_t after_output; /* the word after the output's, if no input comes before that; or 0 */
    const char *sysroot;
    const char *emulation;
    const char *dependency_file;
    struct words wanted_symbols; /* by -u and the like */
    struct words whole_archives; /* by /wholearchive:NAME; or "" for all */
    bool has_hidden_references;  /* options that want symbols in ways that we do not follow */
    bool relocatable;
    bool collects_sections;   /* --gc-sections */
    bool collects_start_stop; /* -z start-stop-gc */
    bool allow_multiple_definition;

    /* The state that applies to the next input. */
    bool whole_archive;
    bool static_only;
    bool is_lazy;
    VEC(struct linker_input) pushed_states;
};

/* Adds the option or input at `words[at]`, and returns how many words it has. */
size_t linker_line_add(struct arena *arena, struct linker_line *line, struct words words,
                       size_t at);

bool linker_is_microsoft(const char *path);
