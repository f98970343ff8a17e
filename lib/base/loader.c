#include "lib/base/loader.h"

#include "lib/base/file.h"
#include "lib/base/process.h"

#include <elf.h>
#include <string.h>

static const char *interpreter_in(struct arena *arena, struct bytes file) {
    Elf64_Ehdr header;
    if (file.size < sizeof header || !bytes_start_with(file, ELFMAG))
        return NULL;
    memcpy(&header, file.data, sizeof header);
    for (size_t i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment;
        struct bytes part;
        if (!bytes_range(file, header.e_phoff + i * sizeof segment, sizeof segment, &part))
            return NULL;
        memcpy(&segment, part.data, sizeof segment);
        if (segment.p_type == PT_INTERP &&
            bytes_range(file, segment.p_offset, segment.p_filesz, &part))
            return bytes_to_text(arena, part);
    }
    return NULL;
}

bool loader_list(struct arena *arena, const char *program, bool empty_environment,
                 struct words *ret_libraries) {
    *ret_libraries = (struct words){0};
    /* $ORIGIN is the folder of the real file. */
    const char *real = path_real(arena, program), *listing;
    struct bytes file;
    if (!real || file_map(real, &(struct stat){0}, &file) < 0)
        return false;
    const char *loader = interpreter_in(arena, file);
    file_unmap(file);
    if (!loader)
        return true;
    if (process_capture(WORDS(loader, "--list", real), empty_environment, &listing,
                        &(struct diag){arena}) < 0)
        return false;
    /* A line is "[NAME => ]PATH (ADDRESS)". The kernel's own library has no path. */
    struct words lines = text_split(arena, listing, "\n");
    VEC_EACH (line, lines) {
        const char *start = strchr(*line, '/'), *end = strrchr(*line, '(');
        const char *arrow = strstr(*line, " => ");
        start = start && arrow ? arrow + strlen(" => ") : start;
        if (!start || !end || end <= start)
            continue;
        const char *library = path_real(arena, text_copy(arena, start, (size_t)(end - start - 1)));
        if (!library)
            return false;
        VEC_PUSH(arena, *ret_libraries, library);
    }
    return true;
}

const char *loader_find_llvm(struct words libraries) {
    static const char *const names[] = {"libLLVM.so", "libLLVM-", NULL};
    VEC_EACH (library, libraries)
        if (text_starts_with_one_of(path_basename(*library), names))
            return *library;
    return NULL;
}
