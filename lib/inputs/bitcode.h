/* The outermost layer of a bitcode file (BitCodeFormat, "Blocks"), which needs no LLVM. */
#pragma once

#include "lib/inputs/elf_file.h"

/* True if its blocks are complete up to a string table, which has the names of its symbols. */
bool bitcode_is_whole(struct bytes file);

/* Reads the table of symbols that LLVM writes for linkers, without their kinds and visibility.
 * Returns false if there is none, or none that we can read. */
bool bitcode_global_symbols(struct arena *arena, struct bytes file,
                            struct object_symbols *ret_symbols);

struct bitcode_origin {
    const char *triple;
    const char *source; /* the file's name, as the compiler was given it */
};

/* Reads these from the same table, and likewise. */
bool bitcode_origin(struct arena *arena, struct bytes file, struct bitcode_origin *ret_origin);
