/* Reads a cubin's code. Each function has a section to itself, and nvlink leaves the addresses of
 * functions and global variables for the driver to fill in. So the bytes can be compared as they
 * are, together with their relocations. */
#include "daemon/compare/elf_image.h"
#include "lib/base/map.h"
#include "lib/base/text.h"

#include <stdlib.h>

static void add_references(const struct elf_image *elf, const uint32_t *function_of_section,
                           struct elf_relocations relocations, struct function *function) {
    VEC_SORT(relocations, elf_relocation_compare);
    VEC_EACH (relocation, relocations) {
        if (relocation->symbol >= elf->symbols.count) {
            function->is_partial = true;
            continue;
        }
        const struct elf_symbol *symbol = &elf->symbols.items[relocation->symbol];
        size_t section = symbol->entry.st_shndx;
        uint32_t callee =
            section < elf->file.section_count ? function_of_section[section] : NO_FUNCTION;
        /* With this many sections, the index is in another table, which we do not read. */
        function->is_partial |= section == SHN_XINDEX;
        buffer_printf(&function->form, "%ju:%u:", (uintmax_t)relocation->offset, relocation->type);
        if (callee != NO_FUNCTION)
            function_refer_to_function(function, callee,
                                       symbol->entry.st_value + relocation->addend);
        else
            function_refer_to_symbol(function, symbol, relocation->addend);
    }
}

/* Returns the function in each section. */
static const uint32_t *add_functions(const struct elf_image *elf, struct image *image) {
    size_t count = elf->file.section_count;
    uint32_t *function_of_section = ARENA_NEW(elf->arena, uint32_t, count);
    struct elf_relocations *relocations = ARENA_NEW(elf->arena, struct elf_relocations, count);
    for (size_t i = 0; i < count; i++) {
        Elf64_Shdr header = elf_edit_header(&elf->file, i);
        const char *name = text_after(elf_image_section_name(elf, i), ".text.");
        struct bytes code = elf_edit_contents(&elf->file, i);
        function_of_section[i] = name && code.size ? (uint32_t)image->functions.count : NO_FUNCTION;
        if (header.sh_info < count)
            elf_image_add_relocations(elf, i, &relocations[header.sh_info]);
        if (function_of_section[i] == NO_FUNCTION)
            continue;
        struct function function = {name, {.arena = elf->arena}};
        buffer_append_le(&function.form, code.size, 8);
        buffer_append(&function.form, code);
        VEC_PUSH(elf->arena, image->functions, function);
    }
    for (size_t i = 0; i < count; i++)
        if (function_of_section[i] != NO_FUNCTION)
            add_references(elf, function_of_section, relocations[i],
                           &image->functions.items[function_of_section[i]]);
    return function_of_section;
}

void cubin_read_code(const struct elf_image *elf, struct image *image) {
    const uint32_t *function_of_section = add_functions(elf, image);
    struct map sections = {.arena = elf->arena};
    VEC_EACH (symbol, elf->symbols)
        if (ELF64_ST_TYPE(symbol->entry.st_info) == STT_FUNC && symbol->entry.st_shndx != SHN_UNDEF)
            map_at(&sections, bytes_of(symbol->name), symbol->entry.st_shndx);

    struct usage kernels = usage_of_cubin(elf->arena, buffer_bytes(&elf->file.file));
    VEC_EACH (usage, kernels) {
        uint32_t section = map_get(&sections, bytes_of(usage->name));
        /* A kernel that is only declared cannot be launched. */
        if (section != MAP_ABSENT)
            VEC_PUSH(elf->arena, image->kernels,
                     (struct kernel){*usage, section < elf->file.section_count
                                                 ? function_of_section[section]
                                                 : NO_FUNCTION});
    }
}
