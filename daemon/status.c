#include "daemon/status.h"

#include <errno.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A counter named GROUP.NAME is that field of the report. */
static const char *const counter_names[] = {
    "links.total",           "links.hit", "links.miss",       "links.delegated", "links.failed",
    "links.retried_unsplit", "units.hit", "units.remote_hit", "units.compiled",
};

static void set_number(struct arena *arena, json_t *report, const char *name, uint64_t value) {
    size_t size = strcspn(name, ".");
    const char *group = text_copy(arena, name, size);
    if (!json_object_get(report, group))
        json_object_set_new(report, group, json_object());
    json_object_set_new(json_object_get(report, group), name + size + 1,
                        json_integer((json_int_t)value));
}

static void set_counter(struct arena *arena, json_t *report, struct counters counters,
                        const char *name) {
    uint64_t value = 0;
    VEC_EACH (counter, counters)
        if (text_equal(counter->name, name))
            value = counter->value;
    set_number(arena, report, name, value);
}

struct bytes status_as_json(struct arena *arena, const struct service *service) {
    struct store_usage usage = {0};
    if (store_exists(service->store))
        usage = store_usage(service->store, arena);
    struct pool_load load = service->pool ? pool_load(service->pool) : (struct pool_load){0};

    json_auto_t *report = json_object();
    json_object_set_new(report, "pid", service->pool ? json_integer(getpid()) : json_null());
    for (size_t i = 0; i < COUNT_OF(counter_names); i++)
        set_counter(arena, report, usage.counters, counter_names[i]);
    for (size_t i = 0; i < DELEGATION_COUNT; i++)
        set_counter(arena, report, usage.counters,
                    text_format(arena, "delegations.%s", delegation_names[i]));
    for (size_t i = 0; i < RETRY_COUNT; i++)
        set_counter(arena, report, usage.counters,
                    text_format(arena, "retries.%s", retry_names[i]));
    set_number(arena, report, "cache.bytes", usage.bytes);
    set_number(arena, report, "cache.entries", usage.entries);
    set_number(arena, report, "cache.max_bytes", service->settings.max_size);
    set_number(arena, report, "workers.limit", load.slots);
    set_number(arena, report, "workers.busy", load.busy);
    set_number(arena, report, "workers.queued", load.queued);
    set_number(arena, report, "workers.awaited", load.awaited);
    set_number(arena, report, "workers.memory_limit_bytes", load.memory_bytes);

    json_t *versions = json_array();
    struct words majors = toolchain_versions(arena, &service->installation);
    VEC_EACH (major, majors)
        json_array_append_new(versions, json_string(*major));
    json_object_set_new(report, "llvm_versions", versions);

    char *text = json_dumps(report, JSON_INDENT(2));
    struct bytes copy = bytes_of(text_format(arena, "%s\n", text ? text : "{}"));
    free(text);
    return copy;
}

static long long number(const json_t *report, const char *group, const char *name) {
    return json_integer_value(json_object_get(json_object_get(report, group), name));
}

static const char *size_text(struct arena *arena, long long bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    double size = (double)bytes;
    size_t unit = 0;
    for (; size >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        size /= 1024;
    return text_format(arena, "%.*f %s", unit ? 1 : 0, size, units[unit]);
}

static const char *rate_text(struct arena *arena, long long hits, long long misses) {
    return hits + misses
               ? text_format(arena, " (%.0f%%)", 100.0 * (double)hits / (double)(hits + misses))
               : "";
}

int status_print(struct bytes json, const char *cache_dir, struct diag *diag) {
    struct arena *arena = diag->arena;
    json_auto_t *report = json_loadb((const char *)json.data, json.size, 0, NULL);
    if (!report)
        return diag_error(diag, -EBADMSG, "the daemon's status is not JSON");

    const json_t *pid = json_object_get(report, "pid");
    if (json_is_integer(pid))
        printf("Daemon  pid %lld, %lld of %lld workers busy, %lld jobs queued\n",
               json_integer_value(pid), number(report, "workers", "busy"),
               number(report, "workers", "limit"), number(report, "workers", "queued"));
    else
        printf("Daemon  not running; the next link starts it\n");

    const json_t *versions = json_object_get(report, "llvm_versions");
    printf("LLVM   ");
    for (size_t i = 0; i < json_array_size(versions); i++)
        printf(" %s", json_string_value(json_array_get(versions, i)));

    long long hits = number(report, "links", "hit"), misses = number(report, "links", "miss");
    printf("\nLinks   %lld: %lld hit%s, %lld missed, %lld delegated, %lld failed\n",
           number(report, "links", "total"), hits, rate_text(arena, hits, misses), misses,
           number(report, "links", "delegated"), number(report, "links", "failed"));
    for (size_t i = 0; i < DELEGATION_COUNT; i++)
        if (number(report, "delegations", delegation_names[i]))
            printf("        %lld delegated for an unsupported %s\n",
                   number(report, "delegations", delegation_names[i]), delegation_names[i]);
    if (number(report, "links", "retried_unsplit"))
        printf("        %lld retried as one module\n", number(report, "links", "retried_unsplit"));

    hits = number(report, "units", "hit"), misses = number(report, "units", "compiled");
    printf("Units   %lld hit%s, %lld compiled\n", hits, rate_text(arena, hits, misses), misses);
    printf("Cache   %s of %s, %lld entries, in %s\n",
           size_text(arena, number(report, "cache", "bytes")),
           size_text(arena, number(report, "cache", "max_bytes")),
           number(report, "cache", "entries"), text_for_terminal(arena, cache_dir));
    return 0;
}
