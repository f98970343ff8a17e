#include "client/wrapper/cpu_libraries.h"

#include "lib/base/file.h"
#include "lib/inputs/bitcode.h"
#include "lib/inputs/format.h"
#include "lib/inputs/scan.h"

#include <string.h>

struct linker_inputs cpu_libraries(struct arena *arena, const struct linker_line *host,
                                   struct words by_path) {
    struct linker_inputs libraries = {0};
    VEC_EACH (input, host->inputs)
        if (input->is_library || words_contain(by_path, input->name))
            VEC_PUSH(arena, libraries, *input);
    return libraries;
}

bool cpu_library_is_sanitizer_runtime(const struct linker_input *library) {
    /* Clang links these whole into a program. Only asan_static goes into shared libraries too. */
    const char *name = text_after(path_basename(library->name), "libclang_rt.");
    return name && library->whole_archive && !text_starts_with(name, "asan_static");
}

struct reading {
    struct host_members members;
    struct map shared; /* what the shared libraries so far define */
    struct diag *diag;
};

/* What cannot be read here is left for the linker to judge. */
static void read_object(struct reading *reading, const struct host_object *object,
                        struct bytes file) {
    struct arena *arena = reading->diag->arena;
    struct object_symbols symbols = {0};
    enum file_format format = format_of(file);
    if (format == FORMAT_BITCODE)
        bitcode_global_symbols(arena, file, &symbols);
    else if (format == FORMAT_ELF_OBJECT || format == FORMAT_ELF_LINKED)
        elf_global_symbols(arena, file, &symbols);

    struct host_member member = {object->name, !object->is_optional, .bytes = file};
    VEC_EACH (symbol, symbols) {
        struct bytes key = bytes_of(symbol->name);
        if (format != FORMAT_ELF_LINKED)
            VEC_PUSH(arena, member.symbols,
                     (struct host_symbol){symbol->name, symbol->is_defined, symbol->is_weak,
                                          map_has(&reading->shared, key)});
        else if (symbol->is_defined)
            map_add(&reading->shared, key);
    }
    if (member.symbols.count)
        VEC_PUSH(arena, reading->members, member);
}

int cpu_libraries_members(const struct linker_line *host, struct words by_path,
                          struct host_members *ret_members, struct diag *diag) {
    struct arena *arena = diag->arena;
    struct linker_line line = {.library_paths = host->library_paths, .sysroot = host->sysroot};
    struct linker_inputs libraries = cpu_libraries(arena, host, by_path);
    VEC_EACH (library, libraries)
        if (!cpu_library_is_sanitizer_runtime(library))
            VEC_PUSH(arena, line.inputs,
                     (struct linker_input){library->name, .is_library = library->is_library,
                                           .whole_archive = library->whole_archive});

    /* The scan of the host link has given any warnings already. */
    struct diag again = {.arena = arena};
    struct scan scan;
    int r = scan_host_inputs(&line, &scan, &again);
    if (r < 0) {
        words_append(arena, &diag->messages, again.messages);
        return r;
    }
    struct reading reading = {.shared = {.arena = arena}, .diag = diag};
    VEC_EACH (object, scan.objects) {
        struct bytes file = object->bytes;
        struct stat status;
        if (object->path && (r = file_map(object->path, &status, &file)) < 0)
            return diag_error(diag, r, "cannot read %s: %s", object->name, strerror(-r));
        read_object(&reading, object, file);
        if (object->path && format_of(file) == FORMAT_ELF_LINKED)
            file_unmap(file);
    }
    *ret_members = reading.members;
    return 0;
}
