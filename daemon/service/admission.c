#include "daemon/service/admission.h"

#include "daemon/toolchains/process_files.h"
#include "lib/base/file.h"
#include "lib/config/added.h"
#include "proto/release.h"

static bool is_file(struct arena *arena, const char *path, const char *identity) {
    return *identity && text_equal(file_identity(arena, path), identity);
}

static bool is_administrators(struct arena *arena, const char *path) {
    return file_is_beyond_others(arena, path) &&
           file_is_beyond_others(arena, path_real(arena, path));
}

/* A user's folder only tells which of our own to look for. Adds its linker to `tools`. */
static bool take_own_added(const struct settings *settings, struct arena *arena,
                           struct toolchain_request *request, struct words *tools) {
    struct words roots = added_roots(arena, settings);
    VEC_EACH (root, roots) {
        const char *folder = text_format(arena, "%s/%s", *root, path_basename(request->added));
        struct added_toolchain added;
        if (!is_administrators(arena, added_backend(arena, folder)) ||
            !is_administrators(arena, text_format(arena, "%s/record", folder)) ||
            !added_read(arena, folder, &added) || !is_administrators(arena, added.llvm_file) ||
            added_staleness(arena, &added, job_source_version))
            continue;
        request->added = folder;
        request->llvm_library = added.llvm_file;
        /* The record also has whatever is behind a stub, which is no tool of the toolchain's. */
        VEC_EACH (file, added.files)
            if (text_equal(path_dirname(arena, file->path), path_dirname(arena, added.clang)) &&
                is_administrators(arena, file->path) && !script_is_at(file->path))
                WORDS_ADD(arena, *tools, file->path);
        return true;
    }
    return false;
}

/* Replaces the request's paths for LLVM with our own. */
static bool take_own_llvm(const struct service *service, struct arena *arena,
                          struct toolchain_request *request, struct words *tools) {
    if (*request->added)
        return take_own_added(service_settings(service), arena, request, tools);
    const struct llvm_version *version = llvm_version_find(request->llvm_major);
    if (version && *request->llvm_library)
        request->llvm_library = installation_library(arena, &service->installation, version);
    return version || (!request->llvm_major && !*request->llvm_library);
}

static const char *own_tool(struct arena *arena, struct words tools, size_t tool,
                            const char *identity) {
    VEC_EACH (path, tools)
        if (tool_named(*path) == tool && is_file(arena, *path, identity))
            return *path;
    return NULL;
}

bool service_accepts_toolchain(const struct service *service, struct arena *arena,
                               struct toolchain_request *request) {
    bool is_shared = service_settings(service)->shared;
    /* A link that we decline ends up there, as does one whose tool was replaced as it ran. */
    if (!is_shared && service->is_private)
        return true;
    struct words tools = {0};
    words_append(arena, &tools, service->configuration->tools);
    if ((is_shared && !take_own_llvm(service, arena, request, &tools)) ||
        (*request->added && !file_is_folder(request->added)) ||
        (*request->llvm_library && !is_file(arena, request->llvm_library, request->llvm_identity)))
        return false;
    for (size_t i = 0; i < TOOL_COUNT; i++) {
        const char **path = &request->tools.paths[i], *identity = request->tool_identities[i];
        const char *found = is_shared && **path ? own_tool(arena, tools, i, identity) : *path;
        if (!found || (*found && !is_file(arena, found, identity)))
            return false;
        *path = found;
    }
    return true;
}
