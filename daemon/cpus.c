#include "daemon/cpus.h"

#include "lib/base/file.h"

#include <uv.h>

size_t cpus_in_quota(const char *cpu_max) {
    AUTO_ARENA struct arena arena = {0};
    struct words fields = text_split(&arena, cpu_max, " \n");
    uint64_t quota, period;
    if (fields.count != 2 || !text_to_number(fields.items[0], &quota) ||
        !text_to_number(fields.items[1], &period) || !quota || !period)
        return SIZE_MAX;
    return (quota - 1) / period + 1;
}

size_t cpus_available(void) {
    AUTO_ARENA struct arena arena = {0};
    size_t count = uv_available_parallelism();
    struct bytes file = bytes_of("");
    file_read(&arena, "/proc/self/cgroup", &file);
    struct words lines = text_split(&arena, (const char *)file.data, "\n");
    VEC_EACH (line, lines) {
        for (const char *group = text_after(*line, "0::"); group && group[0] == '/';
             group = group[1] ? path_dirname(&arena, group) : NULL) {
            if (file_read(&arena, text_format(&arena, "/sys/fs/cgroup%s/cpu.max", group), &file) ==
                    0 &&
                cpus_in_quota((const char *)file.data) < count)
                count = cpus_in_quota((const char *)file.data);
        }
    }
    return count;
}
