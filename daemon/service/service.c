#include "daemon/service/service.h"

#include "daemon/pool/resources.h"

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
    service->active_links = active_links_new();
}

void service_reconfigure(struct service *service, const struct configuration *configuration) {
    const struct settings *settings = &configuration->settings;
    service->configuration = configuration;
    store_set_limit(service->store, settings->max_size);
    remote_configure(service->remote, settings);
    pool_set_limits(service->pool, pool_limits_for(settings));
}

void service_finish(struct service *service) {
    service->is_held_up = service->cluster && !cluster_stop(service->cluster);
    remote_stop(service->remote);
    service->is_finished = true;
}

void service_close(struct service *service) {
    if (!service->is_finished)
        service_finish(service);
    if (service->is_held_up)
        return;
    if (service->pool) {
        cluster_free(service->cluster);
        active_links_free(service->active_links);
        pool_free(service->pool);
    }
    remote_free(service->remote);
    store_free(service->store);
}

bool service_is_administrator(uid_t user) {
    return user == 0 || user == geteuid();
}
