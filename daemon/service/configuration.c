#include "daemon/service/configuration.h"

#include "cache/remote/remote.h"
#include "lib/base/file.h"
#include "lib/base/process.h"
#include "lib/config/lines.h"
#include "lib/config/ownership.h"

#include <errno.h>
#include <string.h>

/* Returns what is wrong, or NULL. */
static const char *try_confined(const char *worker, const char *tool,
                                const struct settings *settings, struct arena *arena) {
    const char *secrets[] = {
        store_path(arena, settings->cache_dir), settings->signing_key, settings->remote_credentials,
        settings->remote_client_key ? settings->remote_client_key : settings->remote_client_cert};
    struct words command = {0};
    WORDS_ADD(arena, command, worker, "--try", tool);
    for (size_t i = 0; i < COUNT_OF(secrets); i++)
        if (secrets[i])
            VEC_PUSH(arena, command, secrets[i]);
    struct diag diag = {.arena = arena};
    const char *output;
    if (process_capture(command, true, &output, &diag) == 0)
        return NULL;
    return *output ? text_copy(arena, output, strcspn(output, "\n")) : diag_cause(&diag);
}

static int list_tool_dirs(const struct settings *settings, const struct installation *installation,
                          struct words *ret_folders, struct diag *diag) {
    if (!settings->tool_dirs)
        return lines_read(text_format(diag->arena, "%s/tool-dirs", installation->worker_dir),
                          ret_folders, diag);
    *ret_folders = text_split(diag->arena, settings->tool_dirs, ":");
    VEC_EACH (folder, *ret_folders)
        if (**folder != '/')
            return diag_error(diag, -EINVAL,
                              "TOOL_DIRS has '%s', but must be absolute paths with colons between",
                              *folder);
    return 0;
}

static int find_tools(struct configuration *configuration, const struct installation *installation,
                      struct diag *diag) {
    struct arena *arena = diag->arena;
    const struct settings *settings = &configuration->settings;
    const char *worker = installation->plain_worker;
    const char *fault = try_confined(worker, "", settings, arena);
    if (fault)
        return diag_error(diag, -ENOTSUP, "SHARED is on, but jobs cannot be confined: %s", fault);
    struct words folders = {0};
    int r = list_tool_dirs(settings, installation, &folders, diag);
    struct words names = tool_names(arena);
    for (size_t i = 0; r == 0 && i < folders.count * names.count; i++) {
        const char *name = names.items[i % names.count];
        const char *tool = text_format(arena, "%s/%s", folders.items[i / names.count], name);
        /* The build finds its tools in /usr/bin too, where any linker is no toolchain's own. */
        if (!settings->tool_dirs && tool_is_linker(name))
            continue;
        if (!file_is_executable(tool))
            continue;
        fault = file_is_beyond_others(arena, tool) &&
                        file_is_beyond_others(arena, path_real(arena, tool))
                    ? try_confined(worker, tool, settings, arena)
                    : "another user can replace it, or a folder above it";
        if (fault)
            diag_add(diag, "warning: links that need %s will run in their users' own daemons: %s",
                     tool, fault);
        else
            VEC_PUSH(arena, configuration->tools, tool);
    }
    return r;
}

int configuration_check(struct configuration *configuration,
                        const struct installation *installation, struct diag *diag) {
    const struct settings *settings = &configuration->settings;
    const char *above = ownership_fault_above(diag->arena, settings->cache_dir);
    if (above)
        return diag_error(diag, -EPERM, "%s; set CACHE_DIR to another folder", above);
    struct store *store = store_new(settings->cache_dir, settings->max_size);
    bool is_safe = store_is_safe(store);
    if (is_safe && settings->shared)
        store_usage(store, diag->arena); /* creates it, so that there is a file to try */
    store_free(store);
    if (!is_safe)
        return diag_error(diag, -EPERM,
                          "another user owns or can write to the cache in %s; run chmod -R go-w on "
                          "it, or set CACHE_DIR",
                          settings->cache_dir);
    int r = remote_check_settings(settings, diag);
    return r == 0 && settings->shared ? find_tools(configuration, installation, diag) : r;
}
