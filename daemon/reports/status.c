#include "daemon/reports/status.h"

#include "daemon/reports/json.h"
#include "daemon/reports/metrics.h"
#include "proto/release.h"

#include <unistd.h>

static void set_number(json_t *report, const char *field, uint64_t value) {
    json_set_field(report, field, json_integer((json_int_t)value));
}

static void add_store(json_t *report, struct arena *arena, const struct service *service) {
    struct store_usage usage = {0};
    if (store_exists(service->store))
        usage = store_usage(service->store, arena);
    for (size_t i = 0; i < counters_table_size; i++)
        set_number(report, counters_table[i].field, 0);
    VEC_EACH (counter, usage.counters)
        for (size_t i = 0; i < counters_table_size; i++)
            if (text_equal(counter->name, counters_table[i].field))
                set_number(report, counter->name, counter->value);
    json_set_field(report, "cache.dir", json_text(service_settings(service)->cache_dir));
    set_number(report, "cache.bytes", usage.bytes);
    set_number(report, "cache.entries", usage.entries);
    set_number(report, "cache.max_bytes", store_limit(service->store));
}

static void add_work(json_t *report, struct arena *arena, const struct service *service,
                     uid_t user) {
    struct pool_load load = service->pool ? pool_load(service->pool) : (struct pool_load){0};
    struct running_links links =
        service->pool ? active_links_list(service->active_links, arena) : (struct running_links){0};
    set_number(report, "workers.limit", load.slots);
    set_number(report, "workers.busy", load.busy);
    set_number(report, "workers.queued", load.queued);
    set_number(report, "workers.awaited", load.awaited);
    set_number(report, "workers.links", links.count);
    set_number(report, "workers.memory_limit_bytes", load.memory_bytes);
    set_number(report, "workers.request_bytes", load.request_bytes);

    json_t *visible = json_array();
    VEC_EACH (link, links)
        if (link->user == user || service_is_administrator(user))
            json_array_append_new(visible,
                                  json_pack("{so sI sI sI sI sI}", "output",
                                            json_text(link->output), "user", (json_int_t)link->user,
                                            "elapsed_ms", (json_int_t)link->elapsed_ms,
                                            "units_done", (json_int_t)link->progress.units_done,
                                            "units", (json_int_t)link->progress.units, "left_ms",
                                            (json_int_t)link->progress.left_s * 1000));
    json_object_set_new(report, "running_links", visible);
}

static void add_farm(json_t *report, struct arena *arena, const struct service *service) {
    const struct settings *settings = service_settings(service);
    struct remote_health remote = remote_health(service->remote, arena);
    const char *state = !settings->remote    ? "off"
                        : !service->pool     ? "unknown"
                        : remote.read_fault  ? "down"
                        : remote.write_fault ? "not_writable"
                                             : "up";
    json_set_field(report, "remote.url", json_text(settings->remote));
    json_set_field(report, "remote.signs", json_boolean(settings->remote && settings->signing_key));
    json_set_field(report, "remote.state", json_string(state));
    json_set_field(report, "remote.fault",
                   json_text(remote.read_fault ? remote.read_fault : remote.write_fault));
    set_number(report, "remote.queued_uploads", remote.queued_uploads);

    struct cluster_health cluster =
        service->pool ? cluster_health(service->cluster, arena) : (struct cluster_health){0};
    json_set_field(report, "slurm.dir", json_text(settings->slurm_dir));
    json_set_field(report, "slurm.fault", json_text(cluster.fault));
    set_number(report, "slurm.open_tasks", cluster.open_tasks);
}

static void add_toolchains(json_t *report, struct arena *arena, const struct service *service) {
    json_t *versions = json_array(), *tools = json_array();
    for (const struct llvm_version *version = llvm_versions;
         version < llvm_versions + llvm_version_count; version++)
        if (installation_has_worker(arena, &service->installation, version))
            json_array_append_new(versions, json_sprintf("%u", version->major));
    const struct configuration *configuration = service->configuration;
    VEC_EACH (tool, configuration->tools)
        json_array_append_new(tools, json_text(*tool));
    json_object_set_new(report, "llvm_versions", versions);
    json_set_field(report, "service.shared", json_boolean(configuration->settings.shared));
    json_set_field(report, "service.tools", tools);
    json_set_field(report, "service.stopping", json_boolean(service->is_stopping));
}

struct bytes status_as_json(struct arena *arena, const struct service *service, uid_t user) {
    json_auto_t *report =
        json_pack("{so ss}", "pid", service->pool ? json_integer(getpid()) : json_null(), "version",
                  release_version);
    add_store(report, arena, service);
    add_work(report, arena, service, user);
    add_farm(report, arena, service);
    add_toolchains(report, arena, service);
    return json_bytes(arena, report);
}
