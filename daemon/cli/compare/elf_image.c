#include "daemon/cli/compare/elf_image.h"

#include "lib/inputs/elf_file.h"
#include "lib/inputs/format.h"

#include <string.h>

/* Reads the first table of that type, if there is one. Returns false if it is damaged. */
static bool read_symbols(struct elf_image *elf, uint32_t type, struct elf_symbols *symbols) {
    size_t section = 0, name_bytes = 0;
    while (section < elf->file.section_count &&
           elf_edit_header(&elf->file, section).sh_type != type)
        section++;
    if (section == elf->file.section_count)
        return true;
    Elf64_Shdr header = elf_edit_header(&elf->file, section);
    struct bytes table = elf_edit_contents(&elf->file, section);
    struct bytes names = elf_edit_contents(&elf->file, header.sh_link);
    if (table.size != header.sh_size || !names.size || names.data[names.size - 1])
        return false;
    for (size_t at = 0; at + sizeof(Elf64_Sym) <= table.size; at += sizeof(Elf64_Sym)) {
        struct elf_symbol symbol;
        memcpy(&symbol.entry, table.data + at, sizeof symbol.entry);
        symbol.name = elf_string_at(names, symbol.entry.st_name);
        if ((name_bytes += strlen(symbol.name)) > elf_name_allowance(elf->file.file.size))
            return false;
        VEC_PUSH(elf->arena, *symbols, symbol);
    }
    return true;
}

/* Sections that overlapped would have the same bytes read again and again. */
static bool sections_are_in_proportion(const struct elf_image *elf) {
    size_t total = 0, size = elf->file.file.size;
    for (size_t i = 0; i < elf->file.section_count && total <= elf_name_allowance(size); i++)
        total += elf_edit_contents(&elf->file, i).size + strlen(elf_edit_name(&elf->file, i));
    return total <= elf_name_allowance(size);
}

const char *elf_image_open(struct arena *arena, struct bytes bytes, struct elf_image *ret_elf) {
    struct elf_image elf = {arena};
    if (format_of(bytes) == FORMAT_BITCODE)
        return "it is LLVM bitcode, which is compiled when the program runs";
    if (!elf_edit_open(arena, bytes, &elf.file))
        return "it is not machine code in a 64-bit little-endian ELF file";
    elf.machine = format_elf_machine(bytes);
    if (!sections_are_in_proportion(&elf))
        return "its sections overlap";
    if (!read_symbols(&elf, SHT_SYMTAB, &elf.symbols) ||
        !read_symbols(&elf, SHT_DYNSYM, &elf.loader_symbols))
        return "its symbol table is damaged";
    if (elf.machine == EM_CUDA)
        elf.loader_symbols = elf.symbols;
    if (!elf.symbols.count)
        elf.symbols = elf.loader_symbols;
    if (!elf.loader_symbols.count)
        return "it has no symbol table for a loader";
    *ret_elf = elf;
    return NULL;
}

bool elf_image_bytes_at(const struct elf_image *elf, const Elf64_Sym *entry, uint64_t size,
                        struct bytes *ret_bytes) {
    if (entry->st_shndx >= elf->file.section_count)
        return false;
    Elf64_Shdr header = elf_edit_header(&elf->file, entry->st_shndx);
    return header.sh_type != SHT_NOBITS &&
           bytes_range(elf_edit_contents(&elf->file, entry->st_shndx),
                       entry->st_value - header.sh_addr, size, ret_bytes);
}

void elf_image_add_relocations(const struct elf_image *elf, size_t section,
                               struct elf_relocations *relocations) {
    uint32_t type = elf_edit_header(&elf->file, section).sh_type;
    if (type != SHT_REL && type != SHT_RELA)
        return;
    struct bytes table = elf_edit_contents(&elf->file, section);
    size_t size = type == SHT_REL ? sizeof(Elf64_Rel) : sizeof(Elf64_Rela);
    for (size_t at = 0; at + size <= table.size; at += size) {
        Elf64_Rela entry = {0};
        memcpy(&entry, table.data + at, size);
        VEC_PUSH(elf->arena, *relocations,
                 (struct elf_relocation){entry.r_offset, (uint32_t)ELF64_R_TYPE(entry.r_info),
                                         (uint32_t)ELF64_R_SYM(entry.r_info),
                                         (uint64_t)entry.r_addend});
    }
}

int elf_relocation_compare(const void *a, const void *b) {
    const struct elf_relocation *first = a, *second = b;
    if (first->offset != second->offset)
        return first->offset < second->offset ? -1 : 1;
    return COMPARE(first->type, second->type);
}

bool elf_symbol_is_public(const struct elf_symbol *symbol) {
    return ELF64_ST_BIND(symbol->entry.st_info) != STB_LOCAL &&
           !strstr(symbol->name, SHARED_LOCAL_SUFFIX);
}

/* LLVM tells copies and statics apart by a suffix after a dot, which PTX spells "_$_". Ours for a
 * static that units share starts with a dollar, and comes with another leading underscore. */
static const char *stem_of(struct arena *arena, const char *name) {
    if (text_starts_with(name, "__llvmsplit_unnamed") || text_starts_with(name, "__unnamed_"))
        return "";
    name += strspn(name, "_");
    size_t size = strcspn(name, ".$");
    if (size && text_starts_with(name + size - 1, "_$_"))
        size--;
    return text_copy(arena, name, size);
}

uint32_t image_add_part(const struct elf_image *elf, struct image *image,
                        const struct elf_symbol *symbol, uint64_t address) {
    const Elf64_Sym *entry = &symbol->entry;
    struct part part = {.name = symbol->name,
                        .is_function = ELF64_ST_TYPE(entry->st_info) == STT_FUNC,
                        .is_public = elf_symbol_is_public(symbol),
                        .address = address,
                        .size = entry->st_size,
                        .form = {.arena = elf->arena}};
    part.stem = stem_of(elf->arena, symbol->name);
    if (!part.is_function)
        part.is_partial = !elf_image_bytes_at(elf, entry, part.size, &part.contents) &&
                          (entry->st_shndx >= elf->file.section_count ||
                           elf_edit_header(&elf->file, entry->st_shndx).sh_type != SHT_NOBITS);
    VEC_PUSH(elf->arena, image->parts, part);
    return (uint32_t)image->parts.count - 1;
}

/* Private data has another name in each link, or none, so one piece cannot be told from another. */
void function_refer(const struct image *image, struct part *function, struct pointer reference) {
    const struct part *target =
        reference.part == NO_PART ? NULL : &image->parts.items[reference.part];
    uintmax_t offset = reference.address - (target ? target->address : 0);
    const char *name = target && target->is_public ? target->name : reference.import;
    if (target && target->is_function)
        buffer_printf(&function->form, "function+%ju;", offset);
    else if (name)
        buffer_printf(&function->form, "%jx+%ju;", (uintmax_t)bytes_hash(bytes_of(name)), offset);
    else
        buffer_printf(&function->form, "private;");
    VEC_PUSH(function->form.arena, function->references, reference);
}
