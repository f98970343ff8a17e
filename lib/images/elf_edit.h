/* Replaces sections of a little-endian ELF64 file. New contents go at its end, so nothing moves. */
#pragma once

#include "lib/base/bytes.h"

#include <elf.h>

struct elf_edit {
    struct buffer file;
    size_t headers_at;
    size_t section_count;
    size_t names_section;
};

/* Works on a copy. Returns false unless it is such a file, with its section headers inside it. */
bool elf_edit_open(struct arena *arena, struct bytes file, struct elf_edit *ret_edit);

/* `index` must be below the count. */
Elf64_Shdr elf_edit_header(const struct elf_edit *edit, size_t index);
void elf_edit_set_header(struct elf_edit *edit, size_t index, Elf64_Shdr header);

/* Returns nothing for a section that does not exist or lies outside the file. The bytes are those
 * of this moment: they stay readable, but later changes may not show in them. */
struct bytes elf_edit_contents(const struct elf_edit *edit, size_t index);
void elf_edit_replace(struct elf_edit *edit, size_t index, struct bytes contents);

/* Returns "" for a section that does not exist. */
const char *elf_edit_name(const struct elf_edit *edit, size_t index);

/* Returns the section of that name, or 0. */
size_t elf_edit_find(const struct elf_edit *edit, const char *name);

struct elf_variable {
    const char *stem; /* its name without the suffix */
    uint8_t *data;    /* in the file, until a section is next replaced */
    size_t size;
};

struct elf_variables VEC_OF(struct elf_variable);

/* Lists the symbols whose names end in `suffix`, and whose contents are in the file. One that is in
 * both symbol tables is listed twice. */
struct elf_variables elf_edit_variables(struct elf_edit *edit, const char *suffix);

/* Makes a section that holds one variable `size` bytes long. Its new contents are whatever the
 * caller writes straight after the file. */
void elf_edit_move_to_end(struct elf_edit *edit, size_t index, size_t size);

/* Returns "" for an offset that is not in the table. */
const char *elf_string_at(struct bytes table, uint64_t offset);
