#include "client/caller.h"

#include "lib/base/file.h"
#include "lib/config/installation.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct caller caller_at(struct arena *arena, const char *prefix) {
    for (size_t i = 0; i < llvm_version_count; i++) {
        const char *library = installation_of_llvm(arena, prefix, &llvm_versions[i]);
        if (library)
            return (struct caller){&llvm_versions[i], prefix, path_absolute(arena, library)};
    }
    return (struct caller){.prefix = prefix};
}

static const char *stock_wrapper_at(struct arena *arena, const char *prefix) {
    return text_format(arena, "%s/bin/clang-linker-wrapper", prefix);
}

struct caller caller_identify(struct arena *arena, const struct command *command,
                              const struct settings *settings) {
    if (settings->llvm_dir)
        return caller_at(arena, settings->llvm_dir);

    const char *parent = path_real(arena, text_format(arena, "/proc/%d/exe", getppid()));
    if (parent &&
        (strstr(path_basename(parent), "clang") || strstr(path_basename(parent), "flang")))
        return caller_at(arena, path_dirname(arena, path_dirname(arena, parent)));

    /* An OpenMP link searches the toolchain's own lib folder. */
    VEC_EACH (directory, command->host.library_paths) {
        const char *prefix = text_format(arena, "%s/..", *directory);
        struct caller caller = caller_at(arena, prefix);
        if (caller.version && file_exists(stock_wrapper_at(arena, prefix)))
            return caller;
    }
    VEC_EACH (word, command->words)
        for (size_t i = 0; i < llvm_version_count; i++)
            if (text_starts_with_one_of(*word, llvm_versions[i].telltale_options))
                return (struct caller){.version = &llvm_versions[i]};
    return (struct caller){0};
}

const char *caller_stock_wrapper(struct arena *arena, const struct caller *caller) {
    struct words candidates = {0};
    if (caller->prefix)
        WORDS_ADD(arena, candidates, stock_wrapper_at(arena, caller->prefix));
    else if (caller->version)
        candidates = path_find_programs(
            arena, text_format(arena, "clang-linker-wrapper-%u", caller->version->major));
    words_append(arena, &candidates, path_find_programs(arena, "clang-linker-wrapper"));

    /* We may be on PATH under that name ourselves. */
    VEC_EACH (candidate, candidates) {
        const char *real = path_real(arena, *candidate);
        if (real && !text_ends_with(real, "/offload-linkd/shim/clang-linker-wrapper"))
            return *candidate;
    }
    return NULL;
}

struct words caller_library_paths(struct arena *arena, const struct caller *caller,
                                  const char *triple) {
    struct words paths = {0};
    if (caller->prefix)
        WORDS_ADD(arena, paths, text_format(arena, "%s/lib/%s", caller->prefix, triple),
                  text_format(arena, "%s/lib/clang/%u/lib/%s", caller->prefix,
                              caller->version->major, triple),
                  text_format(arena, "%s/lib", caller->prefix));
    const char *variable = getenv("LIBRARY_PATH");
    words_append(arena, &paths, text_split(arena, variable ? variable : "", ":"));
    return paths;
}
