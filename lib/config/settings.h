/* Settings: the keys of offload-linkd.conf, each overridden by OFFLOAD_LINKD_<KEY>. */
#pragma once

#include "lib/base/diag.h"

enum split_mode { SPLIT_ON, SPLIT_OFF, SPLIT_MAX, SPLIT_MODE_COUNT };

struct settings {
    /* Per link. */
    uint64_t split; /* enum split_mode */
    uint64_t disable;
    uint64_t verify;
    const char *llvm_dir; /* or NULL */

    /* Per daemon. Paths are absolute. */
    const char *socket; /* NULL for the default */
    const char *cache_dir;
    uint64_t max_size;
    uint64_t jobs;            /* 0 for one per CPU */
    uint64_t max_memory;      /* 0 for most of what the machine or cgroup has */
    uint64_t idle_timeout_s;  /* 0 for never */
    uint64_t stall_timeout_s; /* likewise */
};

int settings_load(struct settings *ret_settings, struct diag *diag);

/* Returns the whole environment that gives a daemon these settings. */
struct words settings_daemon_environment(struct arena *arena, const struct settings *settings);

/* Parses 1048576, 10G, 10 GiB or 1.5 gb. K, M, G and T are powers of 1024, unless just B follows.
 */
bool settings_parse_size(const char *text, uint64_t *ret_size);
