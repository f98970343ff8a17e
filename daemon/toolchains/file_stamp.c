#include "daemon/toolchains/file_stamp.h"

#include <time.h>

enum { SETTLING_S = 2 };

const char *file_stamp(struct arena *arena, const struct stat *status) {
    return text_format(arena, "%ju %ju %jd %jd.%ld %jd.%ld", (uintmax_t)status->st_dev,
                       (uintmax_t)status->st_ino, (intmax_t)status->st_size,
                       (intmax_t)status->st_mtim.tv_sec, status->st_mtim.tv_nsec,
                       (intmax_t)status->st_ctim.tv_sec, status->st_ctim.tv_nsec);
}

struct digest file_stamp_all(struct arena *arena, struct words paths, const char *text) {
    struct buffer all = {.arena = arena};
    VEC_EACH (path, paths) {
        struct stat status = {0};
        stat(*path, &status);
        buffer_printf(&all, "%s\n", file_stamp(arena, &status));
    }
    buffer_append(&all, bytes_of(text));
    return digest_of(buffer_bytes(&all));
}

bool file_stamp_has_settled(const struct stat *status) {
    return time(NULL) - status->st_ctim.tv_sec >= SETTLING_S;
}
