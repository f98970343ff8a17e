#include "daemon/service.h"

#include "daemon/resources.h"
#include "lib/base/file.h"

#include <unistd.h>

enum { SPARE_SLOTS = 4 };

const struct settings *service_settings(const struct service *service) {
    return &service->configuration->settings;
}

static struct pool_limits pool_limits_for(const struct settings *settings) {
    struct resources available = resources_available();
    /* The rest is for the build's compilers and linkers. */
    uint64_t memory_bytes = available.memory_bytes / 4 * 3;
    return (struct pool_limits){
        settings->jobs ? settings->jobs : available.cpus, settings->shared ? SPARE_SLOTS : 0,
        settings->max_memory ? settings->max_memory : memory_bytes, settings->stall_timeout_s};
}

void service_open(struct service *service, const struct configuration *configuration,
                  const struct installation *installation) {
    const struct settings *settings = &configuration->settings;
    *service = (struct service){configuration, *installation};
    service->store = store_new(settings->cache_dir, settings->max_size);
    service->remote = remote_new(service->store, settings);
}

void service_start_workers(struct service *service) {
    service->pool =
        pool_new(service->store, service->remote, pool_limits_for(service_settings(service)));
    service->cluster = cluster_new(service->pool, service->store, service->installation.daemon);
    service->roster = roster_new();
}

void service_reconfigure(struct service *service, const struct configuration *configuration) {
    const struct settings *settings = &configuration->settings;
    service->configuration = configuration;
    store_set_limit(service->store, settings->max_size);
    remote_configure(service->remote, settings);
    pool_set_limits(service->pool, pool_limits_for(settings));
}

void service_close(struct service *service) {
    bool is_in_use = service->cluster && !cluster_stop(service->cluster);
    remote_stop(service->remote);
    /* A thread that Slurm or its file system holds up ends with the process. */
    if (is_in_use)
        return;
    if (service->pool) {
        cluster_free(service->cluster);
        roster_free(service->roster);
        pool_free(service->pool);
    }
    remote_free(service->remote);
    store_free(service->store);
}

bool service_is_administrator(uid_t user) {
    return user == 0 || user == geteuid();
}

static bool is_file(struct arena *arena, const char *path, const char *identity) {
    return *identity && text_equal(file_identity(arena, path), identity);
}

static const char *own_tool(const struct configuration *configuration, struct arena *arena,
                            size_t tool, const char *identity) {
    VEC_EACH (path, configuration->tools)
        if (text_equal(path_basename(*path), tool_table[tool].name) &&
            is_file(arena, *path, identity))
            return *path;
    return NULL;
}

bool service_accepts_toolchain(const struct service *service, struct arena *arena,
                               struct toolchain_request *request) {
    const struct configuration *configuration = service->configuration;
    const struct llvm_version *version = llvm_version_find(request->llvm_major);
    bool is_shared = configuration->settings.shared;
    /* A link that we decline ends up there, as does one whose tool was replaced as it ran. */
    if (!is_shared && service->is_private)
        return true;
    if (is_shared && version && *request->llvm_library)
        request->llvm_library = installation_library(arena, &service->installation, version);
    if (!version ||
        (*request->llvm_library && !is_file(arena, request->llvm_library, request->llvm_identity)))
        return false;
    for (size_t i = 0; i < TOOL_COUNT; i++) {
        const char **path = &request->tools.paths[i], *identity = request->tool_identities[i];
        const char *found =
            is_shared && **path ? own_tool(configuration, arena, i, identity) : *path;
        if (!found || (*found && !is_file(arena, found, identity)))
            return false;
        *path = found;
    }
    return true;
}
