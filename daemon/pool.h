/* Runs jobs on a fixed number of slots, each a thread that drives its own worker processes.
 *
 * A free slot serves the link that has the fewest jobs running, so a small link is not starved; and
 * of that link's jobs it takes the longest, so the last ones finish together. A job starts only
 * when the memory that it is thought to need is free. A job that is already running for another
 * link is not run again, and one that nobody awaits any more is killed. */
#pragma once

#include "daemon/toolchain.h"

struct pool;
struct pool_client;

struct pool_limits {
    size_t slots;
    uint64_t memory_bytes;
    uint64_t stall_timeout_s;
};

struct pool *pool_new(struct store *store, struct pool_limits limits);

/* There must be no clients left. */
void pool_free(struct pool *pool);

struct pool_load {
    size_t slots;
    size_t busy;
    size_t queued;
    size_t awaited; /* running jobs, each counted for every link that shares it */
    uint64_t memory_bytes;
};

struct pool_load pool_load(struct pool *pool);

/* A client is one link, which may have several threads. */
struct pool_client *pool_client_new(struct pool *pool);
void pool_client_free(struct pool_client *client);

/* 0 lifts the limit on its running jobs. */
void pool_client_limit(struct pool_client *client, size_t max_jobs);

/* Makes its calls of pool_run return soon, now and from now on. Does not block. */
void pool_client_cancel(struct pool_client *client);

struct job_facts {
    bool was_run;     /* for this task, rather than found in the cache or run for another */
    bool is_stale;    /* the toolchain changed under it, so its result is no use */
    struct span span; /* if it was run */
    uint32_t retries[RETRY_COUNT];
};

struct pool_task {
    struct job *job;
    struct digest key;
    bool must_run; /* even if the cache has it by now */
    struct job_facts facts;
};

/* Sets each job's result, in `arena`, and stores those worth keeping. Returns 0, -ECANCELED or
 * -ESTALE. */
int pool_run(struct pool_client *client, const struct toolchain *toolchain, struct arena *arena,
             struct pool_task *tasks, size_t count);
