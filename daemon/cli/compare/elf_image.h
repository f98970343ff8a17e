/* What the readers of AMDGPU images and cubins share. Every offset and index in an image is
 * checked, and the work is in proportion to its size. */
#pragma once

#include "daemon/cli/compare/image.h"

struct elf_symbol {
    const char *name;
    Elf64_Sym entry;
};

struct elf_symbols VEC_OF(struct elf_symbol);

struct elf_image {
    struct arena *arena;
    struct elf_edit file;
    uint16_t machine;
    struct elf_symbols symbols;        /* .symtab, or in a stripped image .dynsym */
    struct elf_symbols loader_symbols; /* .dynsym, or in a cubin .symtab */
};

struct elf_relocation {
    uint64_t offset;
    uint32_t type;
    uint32_t symbol;
    uint64_t addend;
};

struct elf_relocations VEC_OF(struct elf_relocation);

/* Returns NULL, or what is wrong with it. */
const char *elf_image_open(struct arena *arena, struct bytes bytes, struct elf_image *ret_elf);

/* Returns false unless that many bytes at the symbol's address lie in the file. */
bool elf_image_bytes_at(const struct elf_image *elf, const Elf64_Sym *entry, uint64_t size,
                        struct bytes *ret_bytes);

/* Appends the section's relocations, if it is a section of them. */
void elf_image_add_relocations(const struct elf_image *elf, size_t section,
                               struct elf_relocations *relocations);

/* Orders relocations by their offsets, for VEC_SORT. */
int elf_relocation_compare(const void *a, const void *b);

/* False for a local symbol, and for a static that is global only so that units can share it. */
bool elf_symbol_is_public(const struct elf_symbol *symbol);

/* Adds a part for a defined symbol, with its contents if it is a variable. Returns its number. */
uint32_t image_add_part(const struct elf_image *elf, struct image *image,
                        const struct elf_symbol *symbol, uint64_t address);

/* Adds a reference to a function, and a description of its target to the function's form. */
void function_refer(const struct image *image, struct part *function, struct pointer reference);

/* Each adds the kernels and the parts. The first returns false for damaged metadata. */
bool amdgpu_read_code(const struct elf_image *elf, struct image *image);
void cubin_read_code(const struct elf_image *elf, struct image *image);
