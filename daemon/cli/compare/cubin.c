/* Reads a cubin's functions and variables. Each function has a section to itself, and nvlink leaves
 * the addresses of functions and global variables for the driver to fill in. So the bytes can be
 * compared as they are, together with their relocations. */
#include "daemon/cli/compare/cubin_info.h"

#include <stdlib.h>
#include <string.h>

struct reader {
    const struct elf_image *elf;
    struct image *image;
    uint32_t *function_of_section;
    uint32_t *part_of_symbol;
    struct elf_relocations *relocations; /* of each section, by offset */
};

/* Every section starts at 0, so we make up addresses that keep them apart. */
static uint64_t address_of(size_t section, uint64_t offset) {
    return ((uint64_t)section << 40) + offset;
}

static struct pointer target_of(const struct reader *reader,
                                const struct elf_relocation *relocation) {
    if (relocation->symbol >= reader->elf->symbols.count)
        return (struct pointer){NO_PART};
    const struct elf_symbol *symbol = &reader->elf->symbols.items[relocation->symbol];
    uint32_t part = reader->part_of_symbol[relocation->symbol];
    if (part == NO_PART)
        return (struct pointer){NO_PART, relocation->addend,
                                elf_symbol_is_public(symbol) ? symbol->name : NULL};
    return (struct pointer){
        part, address_of(symbol->entry.st_shndx, symbol->entry.st_value + relocation->addend)};
}

static void add_functions(const struct reader *reader) {
    const struct elf_image *elf = reader->elf;
    for (size_t i = 0; i < elf->file.section_count; i++) {
        const char *name = text_after(elf_edit_name(&elf->file, i), ".text.");
        struct bytes code = elf_edit_contents(&elf->file, i);
        reader->function_of_section[i] = NO_PART;
        if (!name || !code.size)
            continue;
        struct elf_symbol symbol = {
            name, {.st_info = ELF64_ST_INFO(STB_LOCAL, STT_FUNC), .st_size = code.size}};
        uint32_t index = image_add_part(elf, reader->image, &symbol, address_of(i, 0));
        reader->function_of_section[i] = index;
        reader->image->parts.items[index].contents = code;
    }
}

static void add_variables(const struct reader *reader) {
    const struct elf_image *elf = reader->elf;
    size_t total = 0;
    for (size_t i = 0; i < elf->symbols.count; i++) {
        const struct elf_symbol *symbol = &elf->symbols.items[i];
        size_t section = symbol->entry.st_shndx;
        bool is_defined = section != SHN_UNDEF && section < elf->file.section_count;
        uint32_t part = is_defined ? reader->function_of_section[section] : NO_PART;
        if (is_defined && part == NO_PART && symbol->entry.st_size &&
            ELF64_ST_TYPE(symbol->entry.st_info) != STT_FUNC) {
            part = image_add_part(elf, reader->image, symbol,
                                  address_of(section, symbol->entry.st_value));
            /* Symbols that overlapped would have the same bytes read again and again. */
            struct part *variable = &reader->image->parts.items[part];
            variable->is_partial |= (total += variable->contents.size) > elf->file.file.size;
        }
        reader->part_of_symbol[i] = part;
    }
}

static void read_form(const struct reader *reader, struct elf_relocations relocations,
                      struct part *function) {
    const struct elf_symbols *symbols = &reader->elf->symbols;
    buffer_append_le(&function->form, function->contents.size, 8);
    buffer_append(&function->form, function->contents);
    VEC_EACH (relocation, relocations) {
        /* With very many sections, the index is in another table, which we do not read. */
        function->is_partial |= relocation->symbol >= symbols->count ||
                                symbols->items[relocation->symbol].entry.st_shndx == SHN_XINDEX;
        buffer_printf(&function->form, "%ju:%u:", (uintmax_t)relocation->offset, relocation->type);
        function_refer(reader->image, function, target_of(reader, relocation));
    }
}

static size_t first_at_or_after(struct elf_relocations relocations, uint64_t offset) {
    size_t first = 0;
    for (size_t end = relocations.count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (relocations.items[middle].offset < offset)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

/* NVPTX has no .init_array. Each constructor's address is in a variable with a known prefix. */
static void add_pointers(const struct reader *reader, const Elf64_Sym *entry,
                         struct part *variable) {
    struct elf_relocations all = reader->relocations[entry->st_shndx];
    for (size_t i = first_at_or_after(all, entry->st_value);
         i < all.count && all.items[i].offset - entry->st_value < variable->contents.size &&
         variable->references.count < variable->contents.size;
         i++) {
        struct pointer target = target_of(reader, &all.items[i]);
        target.at = all.items[i].offset - entry->st_value;
        VEC_PUSH(reader->elf->arena, variable->references, target);
        if (target.part != NO_PART && text_starts_with(variable->name, "__init_array_object_"))
            reader->image->parts.items[target.part].is_constructor = true;
    }
}

static void add_references(const struct reader *reader) {
    const struct elf_image *elf = reader->elf;
    struct part *parts = reader->image->parts.items;
    size_t count = elf->file.section_count;
    for (size_t i = 0; i < count; i++) {
        uint32_t target = elf_edit_header(&elf->file, i).sh_info;
        if (target < count)
            elf_image_add_relocations(elf, i, &reader->relocations[target]);
    }
    for (size_t i = 0; i < count; i++) {
        VEC_SORT(reader->relocations[i], elf_relocation_compare);
        if (reader->function_of_section[i] != NO_PART)
            read_form(reader, reader->relocations[i], &parts[reader->function_of_section[i]]);
    }
    for (size_t i = 0; i < elf->symbols.count; i++) {
        uint32_t index = reader->part_of_symbol[i];
        if (index != NO_PART && !parts[index].is_function && !parts[index].is_partial)
            add_pointers(reader, &elf->symbols.items[i].entry, &parts[index]);
    }
}

static void add_kernels(const struct reader *reader) {
    const struct elf_image *elf = reader->elf;
    struct map sections = {.arena = elf->arena};
    VEC_EACH (symbol, elf->symbols)
        if (ELF64_ST_TYPE(symbol->entry.st_info) == STT_FUNC && symbol->entry.st_shndx != SHN_UNDEF)
            map_at(&sections, bytes_of(symbol->name), symbol->entry.st_shndx);

    struct usage kernels = usage_of_cubin(elf->arena, buffer_bytes(&elf->file.file));
    VEC_EACH (usage, kernels) {
        uint32_t section = map_get(&sections, bytes_of(usage->name));
        /* A kernel that is only declared cannot be launched. */
        if (section != MAP_ABSENT)
            VEC_PUSH(elf->arena, reader->image->kernels,
                     (struct kernel){*usage, section < elf->file.section_count
                                                 ? reader->function_of_section[section]
                                                 : NO_PART});
    }
}

void cubin_read_code(const struct elf_image *elf, struct image *image) {
    size_t count = elf->file.section_count;
    struct reader reader = {elf, image, ARENA_NEW(elf->arena, uint32_t, count),
                            ARENA_NEW(elf->arena, uint32_t, elf->symbols.count),
                            ARENA_NEW(elf->arena, struct elf_relocations, count)};
    image->encoding = ENCODING_NVIDIA;
    add_functions(&reader);
    add_variables(&reader);
    add_references(&reader);
    add_kernels(&reader);
    cubin_read_info(elf, reader.part_of_symbol, image);
}
