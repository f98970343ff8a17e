/* Works out how the stock tools would build one image: from what the wrapper would hand to its
 * inner clang and device linker, or from lld's own command. */
#pragma once

#include "lib/args/command.h"
#include "lib/args/device_options.h"
#include "lib/targets/version.h"

struct device_line {
    struct device_options options;
    struct linker_line libraries; /* further inputs, for the caller to find */
    const char *cuda_path;        /* or NULL */

    /* Where the linker was told to write its map and its optimisation record, or NULL. */
    const char *map_path;
    const char *record_path;

    bool reports_times;
    const char *unknown_word; /* one that we cannot vouch for, or NULL */
};

/* The triple must be supported. */
int device_line_read(const struct command *command, const struct llvm_version *version,
                     const char *triple, const char *arch, struct device_line *ret_line,
                     struct diag *diag);

#define LLD_TRIPLE "amdgcn-amd-amdhsa"

/* For a link of AMDGPU code. The line's `libraries` are then all of its inputs, and its output. */
struct device_line device_line_read_lld(struct arena *arena, struct words words);

/* Returns what clang's driver would give lld for these words of its own, when it makes `output`. */
struct words device_words_for_lld(struct arena *arena, struct words clang_words,
                                  const char *output);
