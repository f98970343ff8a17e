#include "lib/inputs/format.h"

#include "lib/inputs/container.h"

#include <elf.h>

static bool elf_is_linked(struct bytes file) {
    if (file.size < EI_NIDENT + 2)
        return false; /* reading it as an object reports the damage */
    uint8_t type = file.data[EI_NIDENT + (file.data[EI_DATA] == ELFDATA2MSB)];
    return type == ET_DYN || type == ET_EXEC;
}

enum file_format format_of(struct bytes file) {
    if (bytes_start_with(file, ELFMAG))
        return elf_is_linked(file) ? FORMAT_ELF_LINKED : FORMAT_ELF_OBJECT;
    if (bytes_start_with(file, "!<arch>\n") || bytes_start_with(file, "!<thin>\n"))
        return FORMAT_ARCHIVE;
    if (bytes_start_with(file, "BC\xc0\xde") || bytes_start_with(file, "\xde\xc0\x17\x0b"))
        return FORMAT_BITCODE;
    return bytes_start_with(file, CONTAINER_MAGIC) ? FORMAT_CONTAINER : FORMAT_OTHER;
}
