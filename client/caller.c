#include "client/caller.h"

#include "client/driver.h"
#include "lib/base/file.h"
#include "lib/config/installation.h"

#include <stdlib.h>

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

    const char *driver = driver_program(arena);
    if (driver)
        return caller_at(arena, path_dirname(arena, path_dirname(arena, driver)));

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

/* We may be on PATH or in COMPILER_PATH ourselves, and so may another installation of ours. */
static const char *first_that_is_not_ours(struct arena *arena, struct words candidates) {
    const char *self = file_identity(arena, "/proc/self/exe");
    VEC_EACH (candidate, candidates) {
        const char *real = file_is_executable(*candidate) ? path_real(arena, *candidate) : NULL;
        if (real && !text_ends_with(path_dirname(arena, real), "/offload-linkd/shim") &&
            !text_equal(file_identity(arena, real), self))
            return *candidate;
    }
    return NULL;
}

const char *caller_stock_wrapper(struct arena *arena, const struct caller *caller) {
    struct words candidates = {0};
    if (caller->prefix)
        WORDS_ADD(arena, candidates, stock_wrapper_at(arena, caller->prefix));
    else if (caller->version)
        candidates = path_find_programs(
            arena, text_format(arena, "clang-linker-wrapper-%u", caller->version->major));
    words_append(arena, &candidates, path_find_programs(arena, "clang-linker-wrapper"));
    return first_that_is_not_ours(arena, candidates);
}

const char *caller_chosen_tool(struct arena *arena, struct driver_line driver, const char *name) {
    const char *variable = getenv("COMPILER_PATH");
    struct words prefixes = driver.prefixes, candidates = {0};
    words_append(arena, &prefixes, text_split(arena, variable ? variable : "", ":"));
    VEC_EACH (prefix, prefixes) {
        struct stat status;
        bool is_folder = stat(*prefix, &status) == 0 && S_ISDIR(status.st_mode);
        WORDS_ADD(arena, candidates,
                  text_format(arena, "%s%s%s", *prefix, is_folder ? "/" : "", name));
    }
    return first_that_is_not_ours(arena, candidates);
}

const char *caller_stock_tool(struct arena *arena, const struct settings *settings,
                              const char *name) {
    const char *chosen = caller_chosen_tool(arena, driver_command(arena), name);
    if (chosen)
        return chosen;
    const char *driver = driver_program(arena);
    struct words candidates = {0};
    if (driver)
        WORDS_ADD(arena, candidates,
                  text_format(arena, "%s/%s", path_dirname(arena, driver), name));
    if (settings->llvm_dir)
        WORDS_ADD(arena, candidates, text_format(arena, "%s/bin/%s", settings->llvm_dir, name));
    words_append(arena, &candidates, path_find_programs(arena, name));
    return first_that_is_not_ours(arena, candidates);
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
