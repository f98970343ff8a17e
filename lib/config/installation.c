#include "lib/config/installation.h"

#include "lib/base/file.h"

struct installation installation_find(struct arena *arena, int depth) {
    const char *prefix = path_real(arena, "/proc/self/exe");
    for (int i = 0; i <= depth; i++)
        prefix = path_dirname(arena, prefix ? prefix : "/");
    return (struct installation){
        .daemon = text_format(arena, "%s/bin/offload-linkd", prefix),
        .shim_dir = text_format(arena, "%s/libexec/offload-linkd/shim", prefix),
        .worker_dir = text_format(arena, "%s/libexec/offload-linkd", prefix),
    };
}
