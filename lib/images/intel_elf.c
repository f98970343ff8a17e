#include "lib/images/intel_elf.h"

#include <elf.h>
#include <string.h>

enum { MACHINE_INTEL_GRAPHICS = 205, NOTE_VERSION = 1, NOTE_IMAGE_COUNT = 2, NOTE_IMAGE = 3 };

static void add_note(struct buffer *out, uint32_t type, const char *text, size_t size) {
    static const char owner[] = "INTELONEOMPOFFLOAD";
    buffer_append_le(out, sizeof owner, 4);
    buffer_append_le(out, size, 4);
    buffer_append_le(out, type, 4);
    buffer_append(out, (struct bytes){(const uint8_t *)owner, sizeof owner});
    buffer_align(out, 4);
    buffer_append(out, (struct bytes){(const uint8_t *)text, size});
    buffer_align(out, 4);
}

struct bytes intel_elf_write(struct arena *arena, struct bytes spirv) {
    /* The image's index and format (1, SPIR-V), and its compile and link options, between NULs. */
    static const char description[] = {'0', 0, '1', 0, 0};
    struct buffer notes = {.arena = arena}, names = {.arena = arena}, out = {.arena = arena};
    add_note(&notes, NOTE_VERSION, "1.0", 3);
    add_note(&notes, NOTE_IMAGE, description, sizeof description);
    add_note(&notes, NOTE_IMAGE_COUNT, "1", 1);

    const char *section_names[] = {"", ".note.inteloneompoffload", "__openmp_offload_spirv_0",
                                   ".shstrtab"};
    Elf64_Shdr sections[] = {
        {0}, {.sh_type = SHT_NOTE}, {.sh_type = SHT_PROGBITS}, {.sh_type = SHT_STRTAB}};
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        sections[i].sh_name = (Elf64_Word)names.size;
        buffer_append(&names, (struct bytes){(const uint8_t *)section_names[i],
                                             strlen(section_names[i]) + 1});
    }
    struct bytes contents[] = {{0}, buffer_bytes(&notes), spirv, buffer_bytes(&names)};
    buffer_extend(&out, sizeof(Elf64_Ehdr));
    for (size_t i = 1; i < COUNT_OF(sections); i++) {
        sections[i].sh_offset = out.size;
        sections[i].sh_size = contents[i].size;
        buffer_append(&out, contents[i]);
        buffer_align(&out, 8);
    }
    Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = MACHINE_INTEL_GRAPHICS,
        .e_version = EV_CURRENT,
        .e_shoff = out.size,
        .e_ehsize = sizeof header,
        .e_shentsize = sizeof *sections,
        .e_shnum = COUNT_OF(sections),
        .e_shstrndx = COUNT_OF(sections) - 1};
    buffer_append(&out, (struct bytes){(const uint8_t *)sections, sizeof sections});
    memcpy(out.data, &header, sizeof header);
    return buffer_bytes(&out);
}
