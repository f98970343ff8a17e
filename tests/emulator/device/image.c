#include "device/image.h"

#include <gelf.h>
#include <stdlib.h>

#include "base/stop.h"
#include "base/util.h"
#include "device/memory.h"

/* From "ELF Code Object" in LLVM's AMDGPUUsage. */
enum {
    NT_AMDGPU_METADATA = 32,
    XNACK_ANY_OR_ON = 0x100,
    ABI_OF_VERSION_4 = 2,
    ABI_OF_VERSION_6 = 4
};
enum { ABS32_LO = 1, ABS32_HI = 2, ABS64 = 3, ABS32 = 6, RELATIVE64 = 13 };

#define CHECKED(call) ((call) ?: (damaged(), NULL))

static _Noreturn void damaged(void) {
    gpu_fault("the image is damaged: %s", elf_errmsg(-1));
}

const struct gpu *image_gpu(const void *bytes, size_t size) {
    Elf64_Ehdr header;
    if (size < sizeof header)
        return NULL;
    memcpy(&header, bytes, sizeof header);
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_machine != EM_AMDGPU)
        return NULL;
    const struct gpu *gpu = gpu_of_machine(header.e_flags & 0xff);
    const char *wanted = getenv("EMULATE_GPU");
    return gpu && (!wanted || equal(wanted, gpu->name)) ? gpu : NULL;
}

static void load_segments(struct image *image, Elf *elf, const char *bytes, size_t size) {
    const Elf64_Phdr *first = CHECKED(elf64_getphdr(elf));
    const Elf64_Phdr *end = first + elf64_getehdr(elf)->e_phnum;
    uint64_t extent = 0, alignment = 1, relro_start = UINT64_MAX;
    for (const Elf64_Phdr *segment = first; segment < end; segment++) {
        extent = larger(extent, segment->p_vaddr + segment->p_memsz);
        alignment = larger(alignment, segment->p_align);
        if (segment->p_type == PT_GNU_RELRO)
            relro_start = segment->p_vaddr;
    }

    char *base = memory_reserve(extent, alignment);
    image->base = (uint64_t)base;
    for (const Elf64_Phdr *segment = first; segment < end; segment++) {
        if (segment->p_type != PT_LOAD)
            continue;
        if (segment->p_filesz > segment->p_memsz ||
            !region_holds(&(struct region){0, size}, segment->p_offset, segment->p_filesz))
            gpu_fault("a segment of the image lies outside it");
        memcpy(base + segment->p_vaddr, bytes + segment->p_offset, segment->p_filesz);
        /* A compiler may widen a load of a small variable to the word that it is aligned to. */
        memory_grant(base + segment->p_vaddr, round_up(segment->p_memsz, 4),
                     segment->p_flags & PF_W && segment->p_vaddr != relro_start);
        if (segment->p_flags & PF_X) {
            if (image->code_size)
                cannot_emulate("the image has two segments of code");
            image->code_start = image->base + segment->p_vaddr;
            image->code_size = segment->p_memsz;
        }
    }
}

static uint64_t address_of(const struct image *image, const GElf_Sym *symbol) {
    if (symbol->st_shndx == SHN_UNDEF)
        return 0;
    return symbol->st_value + (symbol->st_shndx == SHN_ABS ? 0 : image->base);
}

static void read_symbols(struct image *image, Elf *elf, const Elf64_Shdr *header, Elf_Data *data) {
    size_t most = image->symbol_count + data->d_size / sizeof(Elf64_Sym) + 1;
    image->symbols = reallocate(image->symbols, most, sizeof *image->symbols);
    GElf_Sym symbol;
    for (int i = 1; gelf_getsym(data, i, &symbol); i++) {
        const char *name = CHECKED(elf_strptr(elf, header->sh_link, symbol.st_name));
        bool is_exported = header->sh_type == SHT_DYNSYM;
        if (symbol.st_shndx != SHN_UNDEF)
            image->symbols[image->symbol_count++] =
                (struct symbol){name, address_of(image, &symbol), symbol.st_size,
                                GELF_ST_TYPE(symbol.st_info) == STT_FUNC, is_exported};
    }
}

static uint64_t resolve(const struct image *image, Elf *elf, size_t table_index, int index) {
    Elf_Scn *table = CHECKED(elf_getscn(elf, table_index));
    GElf_Sym symbol;
    if (!gelf_getsym(elf_getdata(table, NULL), index, &symbol))
        damaged();
    if (index && symbol.st_shndx == SHN_UNDEF && GELF_ST_BIND(symbol.st_info) != STB_WEAK)
        gpu_fault("the image refers to %s, which it does not define",
                  elf_strptr(elf, elf64_getshdr(table)->sh_link, symbol.st_name) ?: "a symbol");
    return address_of(image, &symbol);
}

static void relocate(struct image *image, Elf *elf, const Elf64_Shdr *header, Elf_Data *data) {
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
        unsigned type = GELF_R_TYPE(relocation.r_info);
        uint64_t value = (uint64_t)relocation.r_addend;
        if (type == RELATIVE64)
            value += image->base;
        else if (type == ABS64 || type == ABS32 || type == ABS32_LO || type == ABS32_HI)
            value += resolve(image, elf, header->sh_link, (int)GELF_R_SYM(relocation.r_info));
        else
            gpu_fault("the image has a relocation of type %u, which ROCm's loader lacks", type);

        size_t size = type == RELATIVE64 || type == ABS64 ? 8 : 4;
        value >>= type == ABS32_HI ? 32 : 0;
        if (!memory_find(image->base + relocation.r_offset, size))
            gpu_fault("the image has a relocation outside its segments");
        memcpy(host_pointer(image->base + relocation.r_offset), &value, size);
    }
}

static void read_notes(struct image *image, Elf_Data *data) {
    GElf_Nhdr note;
    size_t name, contents;
    for (size_t next = 0; (next = gelf_getnote(data, next, &note, &name, &contents));) {
        if (note.n_type != NT_AMDGPU_METADATA)
            continue;
        struct metadata document = metadata_parse((char *)data->d_buf + contents, note.n_descsz);
        const struct metadata *more = metadata_get(&document, "amdhsa.kernels");
        struct metadata *all = &image->kernels;
        all->items = reallocate(all->items, all->count + more->count + 1, sizeof *all->items);
        for (size_t i = 0; i < more->count; i++)
            all->items[all->count++] = more->items[i];
    }
}

struct image *image_load(const void *bytes, size_t size) {
    elf_version(EV_CURRENT);
    /* An image inside a bundle need not be aligned. The symbols' names point into this copy. */
    char *copy = memcpy(allocate(size, 1), bytes, size);
    Elf *elf = CHECKED(elf_memory(copy, size));
    const Elf64_Ehdr *header = CHECKED(elf64_getehdr(elf));
    unsigned abi = header->e_ident[EI_ABIVERSION];
    if (abi < ABI_OF_VERSION_4 || abi > ABI_OF_VERSION_6)
        cannot_emulate("the image is a code object of version %u, not 4 to 6", abi + 2);

    struct image *image = allocate(1, sizeof *image);
    image->gpu = image_gpu(bytes, size);
    image->may_use_xnack = header->e_flags & XNACK_ANY_OR_ON;
    load_segments(image, elf, copy, size);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const Elf64_Shdr *about = CHECKED(elf64_getshdr(section));
        if (about->sh_type == SHT_SYMTAB || about->sh_type == SHT_DYNSYM)
            read_symbols(image, elf, about, CHECKED(elf_getdata(section, NULL)));
        else if (about->sh_type == SHT_RELA && about->sh_flags & SHF_ALLOC)
            relocate(image, elf, about, CHECKED(elf_getdata(section, NULL)));
        else if (about->sh_type == SHT_NOTE)
            read_notes(image, CHECKED(elf_getdata(section, NULL)));
    }
    for (size_t i = 0; i < COUNT_OF(image->decoded); i++)
        image->decoded[i] = allocate(image->code_size / 4 + 1, sizeof *image->decoded[i]);
    return image;
}

const struct symbol *image_symbol(const struct image *image, const char *name, const char *suffix) {
    for (size_t i = 0; i < image->symbol_count; i++) {
        const char *rest = after(image->symbols[i].name, name);
        if (image->symbols[i].is_exported && rest && equal(rest, suffix))
            return &image->symbols[i];
    }
    return NULL;
}

const struct symbol *image_function_at(const struct image *image, uint64_t address) {
    for (size_t i = 0; i < image->symbol_count; i++) {
        const struct symbol *symbol = &image->symbols[i];
        if (symbol->is_function && address - symbol->address < symbol->size)
            return symbol;
    }
    return NULL;
}
