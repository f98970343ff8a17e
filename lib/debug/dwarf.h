/* Puts real values back in each kind of DWARF section, for versions 2 to 5 in 32 bits,
 * little-endian. Each function reads all of its input, and sets `failed` on what it does not
 * understand. The numbers are those of the DWARF 5 standard, chapter 7. */
#pragma once

#include "lib/debug/rewrite.h"

/* .debug_info. `abbreviations` is a section with one table, as LLVM writes it. Entries move only if
 * they have their strings in them, which is understood for DWARF 2 alone. */
void dwarf_restore_entries(struct rewrite *info, struct bytes abbreviations);

/* .debug_line. With `is_from_ptxas`, a path is divided at its last slash, as ptxas divides it. */
void dwarf_restore_lines(struct rewrite *lines, bool is_from_ptxas);

/* A file's whole path, from the two parts that debug information has. */
const char *dwarf_join_path(struct arena *arena, const char *folder, const char *name);

/* .debug_str, or any other run of terminated strings. */
void dwarf_restore_strings(struct rewrite *strings);

/* .debug_str_offsets.dwo, which has no relocations. Before DWARF 5 it has no header either. */
void dwarf_restore_string_offsets(struct rewrite *offsets, const struct rewrite *strings);

/* .debug_pubnames and .debug_pubtypes. GNU's kind has a byte of flags before each name. */
void dwarf_restore_public_names(struct rewrite *names, bool has_flags);

/* Passes over a value. Returns false, having read nothing, for a form that we do not know. */
bool dwarf_skip_form(struct rewrite *rewrite, uint64_t form);

enum { DW_FORM_string = 0x08, DW_FORM_data16 = 0x1e };
