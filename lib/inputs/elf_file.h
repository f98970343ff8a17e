/* Reads sections and symbols of ELF files in memory, of any class and byte order.
 * Functions return NULL, or what is wrong with the file. Results point into the file. */
#pragma once

#include "lib/inputs/bundle_entries.h"

struct object_symbol {
    const char *name;
    bool is_defined;
    bool is_weak; /* or common: another definition may stand in for it */
    bool is_hidden;
    bool is_function;
    bool is_entry_point;
};

struct object_symbols VEC_OF(struct object_symbol);

/* Names may share their ends, so a damaged file's can add up to the square of its size. No real
 * file's come near this many bytes. */
static inline size_t elf_name_allowance(size_t file_size) {
    return 16 * file_size + (1 << 20);
}

/* The sections with device code that is still to be linked. */
struct offload_sections {
    struct bytes_list containers;
    struct bundle_entries bundle; /* of HIP's old driver */
};

const char *elf_offload_sections(struct arena *arena, struct bytes file,
                                 struct offload_sections *ret_sections);

/* True if it has host entries: kernels or variables that the host will ask a runtime for. */
bool elf_has_offload_entries(struct bytes file);

/* Lists the symbols that are not local. For a linked file that has them, the dynamic ones. */
const char *elf_global_symbols(struct arena *arena, struct bytes file,
                               struct object_symbols *ret_symbols);
