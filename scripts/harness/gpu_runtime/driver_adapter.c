/* This is the libcuda.so that LLVM 19's OpenMP runtime opens. It is linked against the driver's
 * libcuda.so.1, which has every other function.
 *
 * That runtime refuses the ELF header of CUDA 13's images. So gpu_folder.py gives them the older
 * one, and keeps the two fields that differ in the header's padding. They are put back here, and
 * the driver gets the bytes that were linked. */
#include <dlfcn.h>
#include <elf.h>
#include <stdlib.h>
#include <string.h>

enum { SAVED_ABI = 9, SAVED_FLAGS = 12, CUDA_ERROR_OUT_OF_MEMORY = 2 };

int cuModuleLoadDataEx(void **module, const void *image, unsigned count, int *options,
                       void **values) {
    int (*load)(void **, const void *, unsigned, int *, void **) =
        dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuModuleLoadDataEx");
    const Elf64_Ehdr *header = image;
    if (strncmp(image, ELFMAG, SELFMAG) != 0 || !header->e_ident[SAVED_ABI])
        return load(module, image, count, options, values);

    /* One of the two tables ends the file. */
    size_t sections_end = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    size_t segments_end = header->e_phoff + (size_t)header->e_phnum * header->e_phentsize;
    size_t size = sections_end > segments_end ? sections_end : segments_end;
    /* It is never freed, since a driver that loads kernels lazily may read it later. */
    Elf64_Ehdr *copy = malloc(size);
    if (!copy)
        return CUDA_ERROR_OUT_OF_MEMORY;
    memcpy(copy, image, size);
    copy->e_ident[EI_OSABI] = header->e_ident[SAVED_ABI];
    memcpy(&copy->e_flags, &header->e_ident[SAVED_FLAGS], sizeof copy->e_flags);
    memset(&copy->e_ident[EI_PAD], 0, EI_NIDENT - EI_PAD);
    return load(module, copy, count, options, values); /* NOLINT(clang-analyzer-unix.Malloc) */
}
