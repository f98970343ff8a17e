#include "lib/images/rename.h"

#include "lib/inputs/elf_file.h"
#include "lib/names/placeholders.h"

#include <string.h>

/* New names go at the end of their table, so that offsets into it from elsewhere stay right. */
struct string_table {
    struct bytes old;
    struct buffer grown;
    struct map added;
};

struct renaming {
    struct words originals;
    size_t allowance; /* of bytes to read, since names and sections may overlap */
};

/* Returns false once the allowance is used up. */
static bool spend(struct renaming *renaming, size_t size) {
    renaming->allowance -= size < renaming->allowance ? size : renaming->allowance;
    return renaming->allowance > 0;
}

static uint32_t restored_offset(struct renaming *renaming, struct string_table *table,
                                uint32_t offset) {
    const char *name = elf_string_at(table->old, offset);
    /* Finding that a name has no end takes as long as reading the rest of the table. */
    bool is_endless = !*name && offset < table->old.size && table->old.data[offset];
    spend(renaming, is_endless ? table->old.size : strlen(name));
    const char *restored = names_restore(table->grown.arena, renaming->originals, name);
    if (restored == name)
        return offset;
    if (!table->grown.size && spend(renaming, table->old.size))
        buffer_append(&table->grown, table->old);
    uint32_t end = (uint32_t)table->grown.size;
    uint32_t new_offset = *map_at(&table->added, bytes_of(restored), end);
    if (new_offset == end)
        buffer_append(&table->grown,
                      (struct bytes){(const uint8_t *)restored, strlen(restored) + 1});
    return new_offset;
}

static struct string_table *table_at(struct elf_edit *edit, struct string_table **tables,
                                     size_t index) {
    struct arena *arena = edit->file.arena;
    if (!tables[index]) {
        tables[index] = ARENA_NEW(arena, struct string_table, 1);
        *tables[index] = (struct string_table){
            elf_edit_contents(edit, index), {.arena = arena}, {.arena = arena}};
    }
    return tables[index];
}

static void rename_symbols(struct elf_edit *edit, size_t index, struct string_table *names,
                           struct renaming *renaming) {
    size_t size = elf_edit_contents(edit, index).size;
    size_t start = elf_edit_header(edit, index).sh_offset;
    for (size_t at = 0; at + sizeof(Elf64_Sym) <= size && renaming->allowance;
         at += sizeof(Elf64_Sym)) {
        uint8_t *field = edit->file.data + start + at + offsetof(Elf64_Sym, st_name);
        store_le(field, restored_offset(renaming, names, (uint32_t)load_le(field, 4)), 4);
    }
}

bool rename_restore(struct elf_edit *edit, struct words originals) {
    if (edit->names_section >= edit->section_count)
        return false;
    struct string_table **tables =
        ARENA_NEW(edit->file.arena, struct string_table *, edit->section_count);
    struct renaming renaming = {originals, elf_name_allowance(edit->file.size)};
    struct string_table *section_names = table_at(edit, tables, edit->names_section);
    for (size_t i = 1; i < edit->section_count; i++) {
        if (!spend(&renaming, elf_edit_contents(edit, i).size))
            return false;
        Elf64_Shdr header = elf_edit_header(edit, i);
        const char *name = elf_string_at(section_names->old, header.sh_name);
        /* Cubins for sm_100 and later have a second symbol table, of a type of their own. */
        if (header.sh_type == SHT_SYMTAB || text_ends_with(name, ".symtab")) {
            if (header.sh_link >= edit->section_count)
                return false;
            rename_symbols(edit, i, table_at(edit, tables, header.sh_link), &renaming);
        } else if (header.sh_type != SHT_STRTAB && !text_equal(name, ".note") &&
                   names_has_placeholder(elf_edit_contents(edit, i))) {
            return false;
        }
        header.sh_name = restored_offset(&renaming, section_names, header.sh_name);
        elf_edit_set_header(edit, i, header);
    }
    if (!renaming.allowance)
        return false;
    for (size_t i = 0; i < edit->section_count; i++)
        if (tables[i] && tables[i]->grown.size)
            elf_edit_replace(edit, i, buffer_bytes(&tables[i]->grown));
    return true;
}
