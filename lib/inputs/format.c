#include "lib/inputs/format.h"

#include "lib/inputs/coff.h"
#include "lib/inputs/container.h"

#include <elf.h>
#include <string.h>

static uint16_t elf_half(struct bytes file, size_t offset) {
    if (file.size < offset + 2)
        return 0;
    uint16_t value = (uint16_t)load_le(file.data + offset, 2);
    return file.data[EI_DATA] == ELFDATA2MSB ? __builtin_bswap16(value) : value;
}

static bool elf_is_linked(struct bytes file) {
    uint16_t type = elf_half(file, offsetof(Elf64_Ehdr, e_type));
    return type == ET_DYN || type == ET_EXEC;
}

uint16_t format_elf_machine(struct bytes file) {
    return elf_half(file, offsetof(Elf64_Ehdr, e_machine));
}

enum file_format format_of(struct bytes file) {
    if (bytes_start_with(file, ELFMAG))
        return elf_is_linked(file) ? FORMAT_ELF_LINKED : FORMAT_ELF_OBJECT;
    if (bytes_start_with(file, "!<arch>\n") || bytes_start_with(file, "!<thin>\n"))
        return FORMAT_ARCHIVE;
    if (bytes_start_with(file, "BC\xc0\xde") || bytes_start_with(file, "\xde\xc0\x17\x0b"))
        return FORMAT_BITCODE;
    if (bytes_start_with(file, "\x03\x02\x23\x07"))
        return FORMAT_SPIRV;
    if (coff_is_object(file))
        return FORMAT_COFF_OBJECT;
    return bytes_start_with(file, CONTAINER_MAGIC) ? FORMAT_CONTAINER : FORMAT_OTHER;
}

bool format_is_cut_magic(struct bytes file) {
    static const char magics[][9] = {ELFMAG, "!<arch>\n", "!<thin>\n", "BC\xc0\xde",
                                     CONTAINER_MAGIC};
    for (size_t i = 0; file.size && i < COUNT_OF(magics); i++)
        if (file.size < strlen(magics[i]) && memcmp(file.data, magics[i], file.size) == 0)
            return true;
    return false;
}

bool format_is_from_nvcc(struct bytes file) {
    bool is_host_object =
        format_of(file) == FORMAT_ELF_OBJECT && format_elf_machine(file) != EM_CUDA;
    return (is_host_object || bytes_start_with(file, "!<arch>\n")) &&
           bytes_contain(file, "__nv_relfatbin");
}
