#include "lib/images/elf_edit.h"

#include "lib/base/text.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "headers are copied as they are");

bool elf_edit_open(struct arena *arena, struct bytes file, struct elf_edit *ret_edit) {
    Elf64_Ehdr header;
    struct bytes table;
    if (file.size < sizeof header || !bytes_start_with(file, ELFMAG))
        return false;
    memcpy(&header, file.data, sizeof header);
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
        header.e_shentsize != sizeof(Elf64_Shdr) ||
        !bytes_range(file, header.e_shoff, sizeof(Elf64_Shdr), &table))
        return false;

    /* Numbers too large for the file's header are in the first section's. */
    Elf64_Shdr first;
    memcpy(&first, table.data, sizeof first);
    struct elf_edit edit = {.file = {.arena = arena},
                            .headers_at = header.e_shoff,
                            .section_count = header.e_shnum ? header.e_shnum : first.sh_size,
                            .names_section = header.e_shstrndx == SHN_XINDEX ? first.sh_link
                                                                             : header.e_shstrndx};
    if (edit.section_count > (file.size - header.e_shoff) / sizeof first)
        return false;
    /* With room for new string tables, so that adding one does not copy the file again. */
    edit.file.data = arena_reserve(arena, NULL, &edit.file.capacity, file.size + file.size / 4, 1);
    buffer_append(&edit.file, file);
    *ret_edit = edit;
    return true;
}

Elf64_Shdr elf_edit_header(const struct elf_edit *edit, size_t index) {
    Elf64_Shdr header;
    memcpy(&header, edit->file.data + edit->headers_at + index * sizeof header, sizeof header);
    return header;
}

void elf_edit_set_header(struct elf_edit *edit, size_t index, Elf64_Shdr header) {
    memcpy(edit->file.data + edit->headers_at + index * sizeof header, &header, sizeof header);
}

struct bytes elf_edit_contents(const struct elf_edit *edit, size_t index) {
    struct bytes contents = {0};
    if (index < edit->section_count) {
        Elf64_Shdr header = elf_edit_header(edit, index);
        if (header.sh_type != SHT_NOBITS)
            bytes_range(buffer_bytes(&edit->file), header.sh_offset, header.sh_size, &contents);
    }
    return contents;
}

void elf_edit_replace(struct elf_edit *edit, size_t index, struct bytes contents) {
    Elf64_Shdr header = elf_edit_header(edit, index);
    buffer_align(&edit->file, 8);
    header.sh_offset = edit->file.size;
    header.sh_size = contents.size;
    buffer_append(&edit->file, contents);
    elf_edit_set_header(edit, index, header);
}

const char *elf_edit_name(const struct elf_edit *edit, size_t index) {
    struct bytes names = elf_edit_contents(edit, edit->names_section);
    return index < edit->section_count ? elf_string_at(names, elf_edit_header(edit, index).sh_name)
                                       : "";
}

size_t elf_edit_find(const struct elf_edit *edit, const char *name) {
    for (size_t i = 1; i < edit->section_count; i++)
        if (text_equal(elf_edit_name(edit, i), name))
            return i;
    return 0;
}

static void resize_variables(struct elf_edit *edit, size_t table, size_t section, size_t size) {
    struct bytes symbols = elf_edit_contents(edit, table);
    for (size_t at = 0; at + sizeof(Elf64_Sym) <= symbols.size; at += sizeof(Elf64_Sym)) {
        Elf64_Sym symbol;
        memcpy(&symbol, symbols.data + at, sizeof symbol);
        if (symbol.st_shndx != section || ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT)
            continue;
        symbol.st_size = size;
        memcpy((uint8_t *)symbols.data + at, &symbol, sizeof symbol);
    }
}

void elf_edit_move_to_end(struct elf_edit *edit, size_t index, size_t size) {
    Elf64_Shdr header = elf_edit_header(edit, index);
    buffer_align(&edit->file, header.sh_addralign ? header.sh_addralign : 1);
    header.sh_offset = edit->file.size;
    header.sh_size = size;
    elf_edit_set_header(edit, index, header);
    for (size_t i = 1; i < edit->section_count; i++)
        if (elf_edit_header(edit, i).sh_type == SHT_SYMTAB)
            resize_variables(edit, i, index, size);
}

const char *elf_string_at(struct bytes table, uint64_t offset) {
    if (offset >= table.size || !memchr(table.data + offset, 0, table.size - offset))
        return "";
    return (const char *)table.data + offset;
}

static void add_variables(struct elf_edit *edit, size_t table, const char *suffix,
                          struct elf_variables *variables) {
    struct bytes symbols = elf_edit_contents(edit, table);
    struct bytes names = elf_edit_contents(edit, elf_edit_header(edit, table).sh_link);
    Elf64_Sym symbol;
    for (size_t at = 0; at + sizeof symbol <= symbols.size; at += sizeof symbol) {
        memcpy(&symbol, symbols.data + at, sizeof symbol);
        const char *name = elf_string_at(names, symbol.st_name);
        if (!text_ends_with(name, suffix) || !symbol.st_shndx ||
            symbol.st_shndx >= edit->section_count)
            continue;
        Elf64_Shdr section = elf_edit_header(edit, symbol.st_shndx);
        struct bytes value;
        if (section.sh_type != SHT_NOBITS && symbol.st_size &&
            bytes_range(elf_edit_contents(edit, symbol.st_shndx), symbol.st_value - section.sh_addr,
                        symbol.st_size, &value))
            VEC_PUSH(edit->file.arena, *variables,
                     (struct elf_variable){
                         text_copy(edit->file.arena, name, strlen(name) - strlen(suffix)),
                         edit->file.data + (value.data - edit->file.data), value.size});
    }
}

struct elf_variables elf_edit_variables(struct elf_edit *edit, const char *suffix) {
    struct elf_variables variables = {0};
    for (size_t i = 0; i < edit->section_count; i++) {
        uint32_t type = elf_edit_header(edit, i).sh_type;
        if (type == SHT_SYMTAB || type == SHT_DYNSYM)
            add_variables(edit, i, suffix, &variables);
    }
    return variables;
}
