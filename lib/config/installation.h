/* Where our own programs are. They find each other from their own paths, so the tree can move:
 *   bin/offload-linkd
 *   libexec/offload-linkd/worker-N
 *   libexec/offload-linkd/shim/clang-linker-wrapper */
#pragma once

#include "lib/base/text.h"

struct installation {
    const char *daemon;
    const char *shim_dir;
    const char *worker_dir;
};

enum { DAEMON_DEPTH = 1, SHIM_DEPTH = 3 };

/* `depth` is how many folders below the prefix the calling program is. */
struct installation installation_find(struct arena *arena, int depth);
