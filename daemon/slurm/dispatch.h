/* One job array, from writing its batches to removing its folder. */
#pragma once

#include "daemon/pool/pool.h"
#include "daemon/slurm/batch.h"

#include <stdatomic.h>

struct dispatch {
    struct arena arena;
    struct pool *pool;
    struct store *store;
    const struct settings *settings;
    const char *program;
    VEC(struct batch) batches;
    struct map keys; /* of all its units. It does not change once the dispatch has started */

    _Atomic uint64_t open_tasks;
    bool *has_failed; /* for each task */
    bool has_fault;

    /* Told of each fault, and until there is one, with NULL of each result. */
    void (*on_news)(struct dispatch *dispatch, const char *fault);
    void *owner;
    struct dispatch *prev, *next;
};

/* Returns when no link wants any of its units. Slurm or the shared directory may hold it up. */
void dispatch_run(struct dispatch *dispatch);
