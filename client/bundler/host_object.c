#include "client/bundler/host_object.h"

#include "lib/inputs/bundle_entries.h"

#include <elf.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "headers are copied as they are");

/* The parts that change are copies. */
struct object {
    Elf64_Ehdr *header;
    VEC(Elf64_Shdr) sections;
    VEC(Elf64_Sym) symbols;
    Elf64_Shdr *symbol_table;
    Elf64_Shdr *string_table;
    struct bytes strings;
};

static void *copy_of(struct arena *arena, struct bytes file, uint64_t offset, uint64_t size) {
    struct bytes part;
    return bytes_range(file, offset, size, &part)
               ? memcpy(arena_alloc(arena, size, 1), part.data, size)
               : NULL;
}

static bool read_sections(struct arena *arena, struct bytes file, struct object *object) {
    Elf64_Ehdr *header = object->header = copy_of(arena, file, 0, sizeof *header);
    if (!header || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_ident[EI_DATA] != ELFDATA2LSB || header->e_type != ET_REL || header->e_phnum ||
        header->e_shentsize != sizeof(Elf64_Shdr) || header->e_shstrndx >= header->e_shnum)
        return false;
    object->sections.count = header->e_shnum;
    object->sections.items =
        copy_of(arena, file, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr));
    if (!object->sections.items)
        return false;
    Elf64_Shdr *table = object->string_table = &object->sections.items[header->e_shstrndx];
    return table->sh_type == SHT_STRTAB && table->sh_size &&
           bytes_range(file, table->sh_offset, table->sh_size, &object->strings) &&
           !object->strings.data[table->sh_size - 1];
}

static bool is_of_bundle(const struct object *object, const Elf64_Shdr *section) {
    return section->sh_name < object->strings.size &&
           text_starts_with((const char *)object->strings.data + section->sh_name, BUNDLE_MAGIC);
}

static bool can_stay_as_it_is(const struct object *object, const Elf64_Shdr *section) {
    size_t count = object->sections.count;
    uint64_t limit = object->string_table->sh_offset;
    bool has_target = section->sh_type == SHT_REL || section->sh_type == SHT_RELA ||
                      section->sh_flags & SHF_INFO_LINK;
    bool has_contents = section != object->string_table && section->sh_type != SHT_NOBITS;
    bool uses_strings = section->sh_link == object->header->e_shstrndx;
    return !is_of_bundle(object, section) && section->sh_name < object->strings.size &&
           section->sh_link < count && (!has_target || section->sh_info < count) &&
           uses_strings == (section == object->symbol_table) && section->sh_offset <= limit &&
           (!has_contents || section->sh_size <= limit - section->sh_offset);
}

static bool drop_bundle(struct object *object) {
    while (object->sections.count &&
           is_of_bundle(object, &object->sections.items[object->sections.count - 1]))
        object->sections.count--;
    VEC_EACH (section, object->sections)
        if (section->sh_type == SHT_SYMTAB)
            object->symbol_table = section;
    VEC_EACH (section, object->sections)
        if (!can_stay_as_it_is(object, section))
            return false;
    return object->symbol_table && object->symbol_table->sh_offset >= sizeof(Elf64_Ehdr);
}

static bool read_symbols(struct arena *arena, struct bytes file, struct object *object) {
    const Elf64_Shdr *table = object->symbol_table;
    object->symbols.count = table->sh_size / sizeof(Elf64_Sym);
    object->symbols.items = copy_of(arena, file, table->sh_offset, table->sh_size);
    VEC_EACH (symbol, object->symbols)
        if (symbol->st_name >= object->strings.size ||
            (symbol->st_shndx >= object->sections.count && symbol->st_shndx < SHN_LORESERVE))
            return false;
    return object->symbols.items;
}

/* LLVM sorts a table's strings by their ends, and lets one share the end of the one before. The old
 * table is in that order already, so we copy what is still used, and look only for new sharing.
 * `offsets` marks the used ones, and is given their new values. */
static struct bytes keep_used_strings(struct arena *arena, struct bytes old, uint32_t *offsets) {
    struct buffer kept = {.arena = arena};
    buffer_extend(&kept, 1);
    offsets[0] = 0;
    for (size_t at = 1; at < old.size;) {
        if (!offsets[at]) {
            at++;
            continue;
        }
        size_t size = strlen((const char *)old.data + at) + 1;
        if (size > kept.size || memcmp(kept.data + kept.size - size, old.data + at, size) != 0)
            buffer_append(&kept, (struct bytes){old.data + at, size});
        for (size_t place = kept.size - size; place < kept.size; place++)
            offsets[at++] = (uint32_t)place;
    }
    return buffer_bytes(&kept);
}

static void rebuild_strings(struct arena *arena, struct object *object) {
    uint32_t *offsets = ARENA_NEW(arena, uint32_t, object->strings.size);
    VEC_EACH (section, object->sections)
        offsets[section->sh_name] = 1;
    VEC_EACH (symbol, object->symbols)
        offsets[symbol->st_name] = 1;
    object->strings = keep_used_strings(arena, object->strings, offsets);
    object->string_table->sh_size = object->strings.size;
    VEC_EACH (section, object->sections)
        section->sh_name = offsets[section->sh_name];
    VEC_EACH (symbol, object->symbols)
        symbol->st_name = offsets[symbol->st_name];
}

bool host_object_without_bundle(struct arena *arena, struct bytes file,
                                struct bytes_list *ret_pieces) {
    struct object object = {0};
    if (!read_sections(arena, file, &object) || !drop_bundle(&object) ||
        !read_symbols(arena, file, &object))
        return false;
    rebuild_strings(arena, &object);

    static const uint8_t zeros[sizeof(Elf64_Addr)];
    size_t symbols_at = object.symbol_table->sh_offset,
           symbols_end = symbols_at + object.symbol_table->sh_size;
    size_t strings_at = object.string_table->sh_offset,
           strings_end = strings_at + object.strings.size;
    size_t padding = -strings_end % sizeof zeros;
    object.header->e_shoff = strings_end + padding;
    object.header->e_shnum = (Elf64_Half)object.sections.count;
    struct bytes pieces[] = {
        {(const uint8_t *)object.header, sizeof(Elf64_Ehdr)},
        {file.data + sizeof(Elf64_Ehdr), symbols_at - sizeof(Elf64_Ehdr)},
        {(const uint8_t *)object.symbols.items, symbols_end - symbols_at},
        {file.data + symbols_end, strings_at - symbols_end},
        object.strings,
        {zeros, padding},
        {(const uint8_t *)object.sections.items, object.sections.count * sizeof(Elf64_Shdr)},
    };
    for (size_t i = 0; i < COUNT_OF(pieces); i++)
        VEC_PUSH(arena, *ret_pieces, pieces[i]);
    return true;
}
