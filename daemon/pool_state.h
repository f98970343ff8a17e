/* What pool.c, which decides what runs, shares with slot.c, which runs it. The pool's lock guards
 * all of it. */
#pragma once

#include "daemon/pool.h"
#include "daemon/worker_process.h"

#include <pthread.h>

/* A task's stay in the pool: in its client's queue, then among a slot's waiters, then done. */
struct ticket {
    struct pool_task *task;
    const struct toolchain *toolchain;
    struct pool_client *client;
    struct slot *slot;
    uint64_t memory_bytes;
    bool is_done;
    size_t *pending; /* in its batch */
    struct arena result_arena;
    struct ticket *prev, *next;
};

struct pool_client {
    struct pool *pool;
    pthread_cond_t progress;
    struct ticket *queue;
    size_t running;
    size_t max_jobs;
    size_t times_overtaken; /* while its next job has waited for memory */
    bool is_cancelled;
    struct pool_client *prev, *next;
};

struct slot {
    struct pool *pool;
    pthread_t thread;
    struct worker_process *workers; /* for each LLVM version */

    struct ticket *waiters; /* all with one key; none if the slot is free or its job is unwanted */
    struct digest key;
    struct ticket *lender;         /* the waiter whose inputs are being read without the lock */
    struct worker_process *active; /* the one that has the job */
    uint64_t memory_bytes;         /* its share of the pool's */
    bool is_busy;
};

struct pool {
    struct arena arena;
    struct store *store;
    struct pool_limits limits;
    pthread_mutex_t lock;
    pthread_cond_t work;
    pthread_cond_t room; /* for the slots that wait to run alone */
    struct pool_client *clients;
    struct slot *slots;
    uint64_t memory_in_use;
    size_t waiting_to_run_alone;
    bool is_stopping;
};

/* How a job ended. The result is in the arena. */
struct outcome {
    struct arena arena;
    struct job_result result;
    struct job_facts facts;
};

/* These are called with the lock held, let go of it while they work, and return with it held. */
void slot_run_job(struct slot *slot, struct outcome *outcome);
void slot_stop_workers(struct slot *slot);

/* Changes the slot's share of the pool's memory. */
void slot_reserve(struct slot *slot, uint64_t memory_bytes);
