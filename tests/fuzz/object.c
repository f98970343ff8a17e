/* The input is an ELF, COFF, SPIR-V or bitcode file. */
#include "lib/inputs/bitcode.h"
#include "lib/inputs/coff.h"
#include "lib/inputs/file_references.h"
#include "lib/inputs/format.h"
#include "lib/inputs/spirv.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

void fuzz_one(struct bytes input, struct diag *diag) {
    struct arena *arena = diag->arena;
    struct bytes_list sections = {0};
    struct object_symbols symbols = {0};
    enum file_format format = format_of(input);
    if (format == FORMAT_ELF_OBJECT || format == FORMAT_ELF_LINKED) {
        struct offload_sections found = {0};
        elf_offload_sections(arena, input, &found);
        sections = found.containers;
        VEC_EACH (entry, found.bundle)
            VEC_PUSH(arena, sections, entry->contents);
        elf_global_symbols(arena, input, &symbols);
        elf_has_offload_entries(input);
    } else if (format == FORMAT_COFF_OBJECT) {
        coff_offload_sections(arena, input, &sections);
    } else if (format == FORMAT_SPIRV) {
        spirv_symbols(arena, input, &symbols);
    } else if (format == FORMAT_BITCODE) {
        bitcode_is_whole(input);
        bitcode_origin(arena, input, &(struct bitcode_origin){0});
        bitcode_global_symbols(arena, input, &symbols);
    }
    REQUIRE(format != FORMAT_OTHER || input_may_name_files(input) == (input.size > 0));
    input_may_name_files(input);
    REQUIRE(!format_is_from_nvcc(input) || format == FORMAT_ELF_OBJECT || format == FORMAT_ARCHIVE);
    REQUIRE(!format_is_cut_magic(input) || format == FORMAT_OTHER);

    /* What later steps get must be in proportion to the file. */
    size_t section_bytes = 0, name_bytes = 0;
    VEC_EACH (section, sections) {
        REQUIRE(fuzz_is_inside(*section, input));
        section_bytes += section->size;
    }
    VEC_EACH (symbol, symbols)
        name_bytes += strlen(symbol->name);
    REQUIRE(section_bytes <= input.size && name_bytes <= elf_name_allowance(input.size));
}
