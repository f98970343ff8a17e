/* Restores each debug section of an ELF file, and then whatever points into one. */
#include "lib/debug/dwarf.h"
#include "lib/debug/restore.h"
#include "lib/images/rename.h"

#include <string.h>

/* With -lineinfo, a cubin holds its own PTX, in a section whose name ends in a hash of it. */
#define PTX_TEXT "nv_debug_ptx_txt."

/* Cubins for sm_100 and later have a second set of sections, whose names start with this. */
#define SECOND_SET ".nv.merc"

struct restoring {
    struct elf_edit edit;
    const struct debug_mask *mask;
    struct rewrite *sections; /* for each; those that have no `mask` stay as they are */
};

static const char *name_of(const struct elf_edit *edit, size_t index) {
    const char *name = elf_edit_name(edit, index);
    return text_after(name, SECOND_SET) ? text_after(name, SECOND_SET) : name;
}

static struct bytes contents_named(const struct elf_edit *edit, const char *name) {
    return elf_edit_contents(edit, elf_edit_find(edit, name));
}

/* Returns false for a debug section that we do not understand. */
static bool restore_section(struct restoring *restoring, size_t index) {
    /* These hold no string and no line. */
    static const char *const plain[] = {
        "abbrev",   "abbrev.dwo",   "addr",        "aranges",         "frame",
        "loc",      "loc.dwo",      "loclists",    "loclists.dwo",    "ranges",
        "rnglists", "rnglists.dwo", "str_offsets", "str_offsets.dwo", NULL};
    static const char *const strings[] = {"str", "str.dwo", "line_str", NULL};
    static const char *const names[] = {"pubnames", "pubtypes", "gnu_pubnames", "gnu_pubtypes",
                                        NULL};
    const struct elf_edit *edit = &restoring->edit;
    const char *name = name_of(edit, index), *kind = text_after(name, ".debug_");
    struct bytes contents = elf_edit_contents(edit, index);
    bool is_ptx = text_starts_with(name, "." PTX_TEXT);
    if (!contents.size || !(kind || is_ptx) || (kind && text_is_one_of(kind, plain)))
        return true;
    if (elf_edit_header(edit, index).sh_flags & SHF_COMPRESSED)
        return false;
    bool is_cubin = load_le(edit->file.data + offsetof(Elf64_Ehdr, e_machine), 2) == EM_CUDA;
    struct rewrite *section = &restoring->sections[index];
    *section = rewrite_begin(edit->file.arena, restoring->mask, contents);
    if (is_ptx || text_is_one_of(kind, strings)) {
        dwarf_restore_strings(section);
    } else if (text_equal(kind, "line")) {
        dwarf_restore_lines(section, is_cubin);
    } else if (text_equal(kind, "info") || text_equal(kind, "info.dwo")) {
        dwarf_restore_entries(
            section, contents_named(edit, kind[4] ? ".debug_abbrev.dwo" : ".debug_abbrev"));
        section->failed |= section->moves.count; /* other sections have offsets of entries */
    } else if (text_is_one_of(kind, names)) {
        dwarf_restore_public_names(section, text_starts_with(kind, "gnu_"));
    } else {
        return false;
    }
    return !section->failed;
}

static void restore_dwo_offsets(struct restoring *restoring) {
    const struct elf_edit *edit = &restoring->edit;
    size_t index = elf_edit_find(edit, ".debug_str_offsets.dwo");
    if (!index)
        return;
    restoring->sections[index] =
        rewrite_begin(edit->file.arena, restoring->mask, elf_edit_contents(edit, index));
    dwarf_restore_string_offsets(&restoring->sections[index],
                                 &restoring->sections[elf_edit_find(edit, ".debug_str.dwo")]);
}

/* Returns NULL unless the symbol is in a section whose bytes have moved. */
static const struct rewrite *section_of(const struct restoring *restoring, Elf64_Sym symbol) {
    return symbol.st_shndx < restoring->edit.section_count &&
                   restoring->sections[symbol.st_shndx].moves.count
               ? &restoring->sections[symbol.st_shndx]
               : NULL;
}

static bool move_relocations(struct restoring *restoring, size_t index, bool has_addends) {
    struct elf_edit *edit = &restoring->edit;
    Elf64_Shdr header = elf_edit_header(edit, index);
    if (header.sh_info >= edit->section_count)
        return false;
    struct bytes table = elf_edit_contents(edit, index);
    struct bytes symbols = elf_edit_contents(edit, header.sh_link);
    size_t size = has_addends ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
    for (size_t at = 0; at + size <= table.size; at += size) {
        Elf64_Rela relocation = {0};
        Elf64_Sym symbol;
        memcpy(&relocation, table.data + at, size);
        if (ELF64_R_SYM(relocation.r_info) >= symbols.size / sizeof symbol)
            return false;
        memcpy(&symbol, symbols.data + ELF64_R_SYM(relocation.r_info) * sizeof symbol,
               sizeof symbol);
        relocation.r_offset =
            rewrite_moved(&restoring->sections[header.sh_info], relocation.r_offset);
        const struct rewrite *target = section_of(restoring, symbol);
        if (target && (!has_addends || ELF64_ST_TYPE(symbol.st_info) != STT_SECTION))
            return false;
        if (target)
            relocation.r_addend = (int64_t)rewrite_moved(target, (uint64_t)relocation.r_addend);
        memcpy((uint8_t *)table.data + at, &relocation, size);
    }
    return true;
}

/* Units that differ only in their names have the same hash in their section's name, and nvlink
 * would keep the text of only one. The new number has as many digits, wherever the name appears. */
static void renumber_ptx_text(struct restoring *restoring, size_t index) {
    struct buffer *file = &restoring->edit.file;
    const char *old = text_clone(file->arena, name_of(&restoring->edit, index) + 1);
    char *new = text_clone(file->arena, old);
    uint64_t hash = bytes_hash(buffer_bytes(&restoring->sections[index].out));
    for (char *digit = new + strlen(PTX_TEXT); *digit &&digit[1]; digit++, hash /= 10)
        digit[1] = (char)('0' + hash % 10);
    size_t size = strlen(old) + 1;
    for (uint8_t *at = file->data;
         (at = memmem(at, file->size - (size_t)(at - file->data), old, size)); at += size)
        memcpy(at, new, size);
}

static void replace_sections(struct restoring *restoring) {
    struct elf_edit *edit = &restoring->edit;
    size_t ptx_text = 0;
    for (size_t i = 1; i < edit->section_count; i++) {
        const struct rewrite *section = &restoring->sections[i];
        if (!section->mask || bytes_equal(section->in, buffer_bytes(&section->out)))
            continue;
        bool is_ptx = text_starts_with(name_of(edit, i), "." PTX_TEXT);
        Elf64_Shdr header = elf_edit_header(edit, i);
        if (is_ptx && ptx_text) { /* the two sets share it */
            header.sh_offset = elf_edit_header(edit, ptx_text).sh_offset;
            header.sh_size = section->out.size;
            elf_edit_set_header(edit, i, header);
        } else if (section->out.size == section->in.size) {
            memcpy(edit->file.data + header.sh_offset, section->out.data, section->out.size);
        } else {
            elf_edit_replace(edit, i, buffer_bytes(&section->out));
        }
        ptx_text = is_ptx && !ptx_text ? i : ptx_text;
    }
    if (ptx_text)
        renumber_ptx_text(restoring, ptx_text);
}

const char *debug_restore_object(struct arena *arena, const struct debug_mask *mask,
                                 struct bytes *object) {
    struct restoring restoring = {.mask = mask};
    struct elf_edit *edit = &restoring.edit;
    /* Beyond that number, a symbol's section is in a table of its own. */
    if (!elf_edit_open(arena, *object, edit) || edit->section_count >= SHN_LORESERVE)
        return "the object";
    restoring.sections = ARENA_NEW(arena, struct rewrite, edit->section_count);
    for (size_t i = 1; i < edit->section_count; i++)
        if (!restore_section(&restoring, i))
            return name_of(edit, i);
    restore_dwo_offsets(&restoring);
    for (size_t i = 1; i < edit->section_count; i++) {
        const char *name = name_of(edit, i);
        bool has_addends = text_starts_with(name, ".rela.debug_");
        if (restoring.sections[i].failed ||
            ((has_addends || text_starts_with(name, ".rel.debug_")) &&
             !move_relocations(&restoring, i, has_addends)))
            return name;
    }
    replace_sections(&restoring);
    if (!rename_restore(edit, mask->originals))
        return "a source location in the program's data";
    *object = buffer_bytes(&edit->file);
    return NULL;
}
