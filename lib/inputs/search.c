#include "lib/inputs/search.h"

#include "lib/base/file.h"

static const char *in_sysroot(const struct search *search, const char *path) {
    const char *rest = text_after(path, "=");
    if (!rest)
        rest = text_after(path, "$SYSROOT");
    return rest ? text_format(search->arena, "%s%s", search->sysroot, rest) : path;
}

static const char *on_library_paths(const struct search *search, struct words names) {
    /* Keeping the paths that fail would take memory for every pair of a folder and a library. */
    AUTO_ARENA struct arena tried = {0};
    struct search trial = *search;
    trial.arena = &tried;
    VEC_EACH (directory, search->library_paths) {
        VEC_EACH (name, names) {
            const char *path = text_format(&tried, "%s/%s", in_sysroot(&trial, *directory), *name);
            if (file_exists(path))
                return text_clone(search->arena, path);
        }
    }
    return NULL;
}

/* GNU ld looks in these too, and clang does not name them all. */
static const char *in_any_folder(const struct search *search, struct words names) {
    const char *path = on_library_paths(search, names);
    struct search defaults = *search;
    defaults.library_paths =
        WORDS("=/usr/local/lib/" LIBRARY_ARCHITECTURE, "=/usr/lib/" LIBRARY_ARCHITECTURE,
              "=/usr/local/lib64", "=/usr/lib64", "=/usr/local/lib", "=/usr/lib");
    return path || !search->has_default_paths ? path : on_library_paths(&defaults, names);
}

static const char *here_or_on_library_paths(const struct search *search, const char *name) {
    if (file_exists(name))
        return name;
    return name[0] == '/' ? NULL : on_library_paths(search, WORDS(name));
}

const char *search_input(const struct search *search, const struct linker_input *input) {
    struct arena *arena = search->arena;
    const char *name = input->name;
    if (search->is_microsoft && input->is_library && !text_ends_with(name, ".lib"))
        name = text_format(arena, "%s.lib", name);
    if (search->is_microsoft || input->is_script)
        return here_or_on_library_paths(search, name);
    if (!input->is_library)
        return file_exists(in_sysroot(search, name)) ? in_sysroot(search, name) : NULL;
    if (name[0] == ':')
        return in_any_folder(search, WORDS(name + 1));
    const char *archive = text_format(arena, "lib%s.a", name);
    return in_any_folder(search, input->static_only
                                     ? WORDS(archive)
                                     : WORDS(text_format(arena, "lib%s.so", name), archive));
}

const char *search_from_script(const struct search *search, const char *script, const char *name) {
    struct arena *arena = search->arena;
    const char *root =
        *search->sysroot && name[0] == '/' ? path_real(arena, search->sysroot) : NULL;
    const char *real_script = root ? path_real(arena, script) : NULL;
    if (real_script && text_starts_with(real_script, root))
        name = text_format(arena, "=%s", name);
    name = in_sysroot(search, name);
    const char *beside = text_format(arena, "%s/%s", path_dirname(arena, script), name);
    return name[0] != '/' && file_exists(beside) ? beside : here_or_on_library_paths(search, name);
}
