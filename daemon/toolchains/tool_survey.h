/* Finds what does a tool's work.
 *
 * A key has a tool's own file. But that may be a script, or a stub: a small program that runs the
 * real one, as ROCm's Python wheels have in place of symbolic links. Such a file stays the same
 * when what is behind it is upgraded. So we ask each tool for its version, and watch what runs.
 *
 * Most tools turn out to do their own work, and that is remembered until their file changes. Any
 * other may lead elsewhere at any time, so it is watched again whenever a key depends on it. */
#pragma once

#include "cache/store.h"

struct tool_survey {
    /* The other programs, libraries and scripts that it runs. They are in the same order on every
     * machine. The C and C++ runtimes are not among them, nor the libraries that a linker loads at
     * its start, which linker_files gives. */
    struct words behind;
    const char *version; /* what a script prints for --version; otherwise "" */
    bool starts_others;
};

/* Returns NULL, or why we cannot tell, as the rest of a sentence about the tool. `store` remembers,
 * and may be NULL. Unless `confiner` is NULL, that worker runs the tool, confined as a job is.
 * Blocks. */
const char *tool_survey(struct arena *arena, struct store *store, const char *path,
                        const char *confiner, struct tool_survey *ret_survey);
