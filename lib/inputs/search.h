/* Finds a linker's inputs as the linker would. Functions return NULL for a missing one. */
#pragma once

#include "lib/args/linker_words.h"

struct search {
    struct arena *arena;
    struct words library_paths;
    const char *sysroot; /* or "" */
    bool is_microsoft;
    bool has_default_paths;
};

const char *search_input(const struct search *search, const struct linker_input *input);

/* For a name that is not -lNAME, in the linker script at `script`. */
const char *search_from_script(const struct search *search, const char *script, const char *name);
