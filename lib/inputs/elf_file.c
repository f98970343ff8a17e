#include "lib/inputs/elf_file.h"

#include <gelf.h>
#include <string.h>

enum { SHT_LLVM_OFFLOADING = 0x6fff4c0b, STO_CUDA_ENTRY = 0x10, LONGEST_ENTRIES_NAME = 64 };

static void close_elf(Elf **elf) {
    elf_end(*elf);
}
#define AUTO_ELF __attribute__((cleanup(close_elf)))

/* Returns NULL unless the file has all of its section headers. */
static Elf *open_elf(struct bytes file) {
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory((char *)file.data, file.size);
    GElf_Ehdr header;
    size_t count;
    /* libelf takes a truncated file for one with no sections. */
    if (elf && gelf_getehdr(elf, &header) && elf_getshdrnum(elf, &count) == 0 &&
        (count > 0 || (header.e_shoff == 0 && header.e_type != ET_REL)))
        return elf;
    elf_end(elf);
    return NULL;
}

static const char *const damaged = "it is truncated or damaged";

const char *elf_offload_sections(struct arena *arena, struct bytes file,
                                 struct offload_sections *ret_sections) {
    AUTO_ELF Elf *elf = open_elf(file);
    size_t names, total = 0;
    if (!elf || elf_getshdrstrndx(elf, &names) < 0)
        return damaged;
    struct offload_sections sections = {0};
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        struct bytes contents;
        if (!gelf_getshdr(section, &header))
            return damaged;
        const char *name = elf_strptr(elf, names, header.sh_name);
        const char *bundle_id = name ? text_after(name, BUNDLE_MAGIC) : NULL;
        /* An allocated one holds the finished images of an earlier relocatable link. */
        if (!bundle_id && (header.sh_type != SHT_LLVM_OFFLOADING || header.sh_flags & SHF_ALLOC)) {
            /* No linker looks at an excluded section, so none would notice its damage. */
            if (header.sh_flags & SHF_EXCLUDE && name && text_equal(name, ".llvm.offloading"))
                return "its offloading section has the wrong type or flags";
            continue;
        }
        if (!bytes_range(file, header.sh_offset, header.sh_size, &contents))
            return "its offloading section lies outside it";
        if ((total += contents.size + (bundle_id ? strlen(bundle_id) : 0)) > file.size)
            return "its offloading sections overlap";
        if (bundle_id)
            VEC_PUSH(arena, sections.bundle,
                     (struct bundle_entry){text_clone(arena, bundle_id), contents});
        else
            VEC_PUSH(arena, sections.containers, contents);
    }
    *ret_sections = sections;
    return NULL;
}

bool elf_has_offload_entries(struct bytes file) {
    AUTO_ELF Elf *elf = open_elf(file);
    size_t names;
    if (!elf || elf_getshdrstrndx(elf, &names) < 0)
        return false;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (name && header.sh_size && strnlen(name, LONGEST_ENTRIES_NAME) < LONGEST_ENTRIES_NAME &&
            (text_ends_with(name, "_offloading_entries") ||
             text_equal(name, "llvm_offload_entries")))
            return true;
    }
    return false;
}

static Elf_Scn *find_section(Elf *elf, GElf_Word type, GElf_Shdr *ret_header) {
    Elf_Scn *section = NULL;
    while ((section = elf_nextscn(elf, section)))
        if (gelf_getshdr(section, ret_header) && ret_header->sh_type == type)
            break;
    return section;
}

const char *elf_global_symbols(struct arena *arena, struct bytes file,
                               struct object_symbols *ret_symbols) {
    AUTO_ELF Elf *elf = open_elf(file);
    if (!elf)
        return damaged;
    GElf_Shdr header;
    Elf_Scn *table = find_section(elf, SHT_DYNSYM, &header);
    if (!table)
        table = find_section(elf, SHT_SYMTAB, &header);
    Elf_Data *data = table ? elf_getdata(table, NULL) : NULL;
    if (table && !data)
        return "its symbol table is damaged";

    struct object_symbols symbols = {0};
    GElf_Ehdr file_header;
    bool is_cubin = gelf_getehdr(elf, &file_header) && file_header.e_machine == EM_CUDA;
    GElf_Sym symbol;
    size_t name_bytes = 0;
    for (int i = 1; data && gelf_getsym(data, i, &symbol); i++) {
        int binding = GELF_ST_BIND(symbol.st_info);
        if (binding == STB_LOCAL)
            continue;
        const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
        if (!name || (name_bytes += strlen(name)) > elf_name_allowance(file.size))
            return "a symbol's name is damaged";
        VEC_PUSH(arena, symbols,
                 (struct object_symbol){
                     .name = text_clone(arena, name),
                     .is_defined = symbol.st_shndx != SHN_UNDEF,
                     .is_weak = binding != STB_GLOBAL || symbol.st_shndx == SHN_COMMON,
                     .is_hidden = GELF_ST_VISIBILITY(symbol.st_other) == STV_HIDDEN,
                     .is_function = GELF_ST_TYPE(symbol.st_info) == STT_FUNC,
                     .is_entry_point = is_cubin && symbol.st_other & STO_CUDA_ENTRY,
                 });
    }
    *ret_symbols = symbols;
    return NULL;
}
