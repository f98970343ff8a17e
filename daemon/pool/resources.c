#include "daemon/pool/resources.h"

#include "lib/base/file.h"

#include <string.h>
#include <uv.h>

/* File names are those of the kernel's cgroup-v2.rst, sched-bwc.rst and cgroup-v1/memory.rst. */
static const struct limit {
    const char *controller; /* "" for version 2 */
    const char *file;
    const char *period_file; /* for a CPU quota, whose last word is the period */
} limits[] = {
    {"", "cpu.max", "cpu.max"},
    {"", "memory.max"},
    {"", "memory.high"},
    {"cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"},
    {"memory", "memory.limit_in_bytes"},
};

/* Returns 0 for no limit, which is "max", -1 or a missing file. */
static uint64_t read_number(struct arena *arena, const char *group, const char *name, bool last) {
    struct bytes file = bytes_of("");
    file_read(arena, text_format(arena, "%s/%s", group, name), &file);
    struct words words = text_split(arena, (const char *)file.data, " \n");
    uint64_t number = 0;
    if (words.count)
        text_to_number(words.items[last ? words.count - 1 : 0], &number);
    return number;
}

static void apply(struct arena *arena, const struct limit *limit, const char *group,
                  struct resources *resources) {
    uint64_t value = read_number(arena, group, limit->file, false);
    uint64_t period = limit->period_file ? read_number(arena, group, limit->period_file, true) : 1;
    uint64_t *resource = limit->period_file ? &resources->cpus : &resources->memory_bytes;
    if (value && period && (value - 1) / period < *resource)
        *resource = (value - 1) / period + 1;
}

struct resources resources_in_cgroups(struct resources resources, const char *membership,
                                      const char *root) {
    AUTO_ARENA struct arena arena = {0};
    struct words lines = text_split(&arena, membership, "\n");
    VEC_EACH (line, lines) {
        const char *list = strchr(*line, ':'), *path = list ? strstr(list + 1, ":/") : NULL;
        if (!path)
            continue;
        list = text_copy(&arena, list + 1, (size_t)(path - list - 1));
        for (const struct limit *limit = limits; limit < limits + COUNT_OF(limits); limit++) {
            if (*list ? !words_contain(text_split(&arena, list, ","), limit->controller)
                      : *limit->controller)
                continue;
            /* A container has its own group mounted as the root, so every ancestor is tried. */
            for (const char *group = path + 1; group;
                 group = group[1] ? path_dirname(&arena, group) : NULL)
                apply(&arena, limit, text_format(&arena, "%s/%s%s", root, limit->controller, group),
                      &resources);
        }
    }
    return resources;
}

struct resources resources_available(void) {
    AUTO_ARENA struct arena arena = {0};
    struct bytes membership = bytes_of("");
    file_read(&arena, "/proc/self/cgroup", &membership);
    return resources_in_cgroups(
        (struct resources){uv_available_parallelism(), uv_get_total_memory()},
        (const char *)membership.data, "/sys/fs/cgroup");
}
