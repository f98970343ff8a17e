/* Reads the words of a device linker, whether they reach us through the wrapper or as lld's own.
 * It serves device_words.c, and both fill in one reading. */
#pragma once

#include "lib/args/device_words.h"

enum { LEVEL_UNSET = -1, DEFAULT_LEVEL = 2 };

struct reading {
    struct arena *arena;
    struct device_line line;
    struct words linker_words; /* still to be read */
    int level;
    int linker_level;
    int codegen_level;
    const char *record_format; /* the linker's, which needs a file name too */
    bool debug;
    bool splits_dwarf;
    bool lto;

    /* The linker's words are its whole command, so they also give what the wrapper would. */
    bool is_command;
    bool is_nvlink; /* that of clang-nvlink-wrapper */
    bool is_shared;
    bool forbids_undefined;
};

/* These return false unless `word` is `prefix` and then a level, or a number of partitions. */
bool reading_level(const char *word, const char *prefix, int *ret_level);
bool reading_partitions(struct reading *reading, const char *word, const char *prefix);

void reading_add_llvm_arg(struct reading *reading, const char *word);

/* Sorts the linker's words into those that steer LTO, those that name inputs, and the rest. */
void reading_take_linker_words(struct reading *reading);
