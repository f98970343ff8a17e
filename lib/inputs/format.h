/* Tells kinds of file apart by their first bytes. */
#pragma once

#include "lib/base/bytes.h"

enum file_format {
    FORMAT_OTHER,
    FORMAT_ELF_OBJECT,
    FORMAT_ELF_LINKED, /* a shared library or a program */
    FORMAT_COFF_OBJECT,
    FORMAT_SPIRV,
    FORMAT_ARCHIVE,
    FORMAT_BITCODE,
    FORMAT_CONTAINER,
};

enum file_format format_of(struct bytes file);

/* True for a file that ends inside a magic number, which would otherwise pass for text. */
bool format_is_cut_magic(struct bytes file);

/* Returns 0 if the header is cut short. */
uint16_t format_elf_machine(struct bytes file);

/* True for a host object, or an archive of them, with device code that only nvlink can read. */
bool format_is_from_nvcc(struct bytes file);
