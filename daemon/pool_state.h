/* What pool.c, which keeps the queues, shares with schedule.c, which decides what runs, and with
 * slot.c, which runs it. The pool's lock guards all of it. */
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
    struct pool_batch *batch;
    struct arena result_arena;
    struct ticket *prev, *next;
};

struct pool_batch {
    struct pool_client *client;
    struct ticket *tickets;
    size_t count;
    size_t pending;
};

struct pool_user {
    uid_t id;
    size_t clients;
    size_t running;
    struct pool_user *prev, *next;
};

/* Of a client's units. */
struct workload {
    uint32_t count;
    uint64_t estimate_ms;
};

struct pool_client {
    struct pool *pool;
    struct pool_user *user;
    struct workload submitted, done;
    uint64_t first_unit_us;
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
    uint32_t number;
    pthread_t thread;
    struct worker_process *workers; /* for each LLVM version */

    struct ticket *waiters; /* all with one key; none if the slot is free or its job is unwanted */
    struct digest key;
    struct ticket *lender;         /* the waiter whose inputs are being read without the lock */
    struct worker_process *active; /* the one that has the job */
    uint64_t memory_bytes;         /* its share of the pool's */
    bool holds_up_a_retry;         /* its job was running when another began to wait to run alone */
    struct slot *next;
};

struct pool {
    struct arena arena;
    struct store *store;
    struct remote *remote;
    struct pool_limits limits;
    pthread_mutex_t lock;
    pthread_cond_t work;
    pthread_cond_t room; /* for the slots that wait to run alone */
    struct pool_client *clients;
    struct pool_user *users;
    struct slot *slots; /* there may be more than the limits now allow to be busy */
    size_t slot_count;
    size_t busy;
    uint64_t memory_in_use;
    size_t waiting_to_run_alone;
    bool is_stopping;
};

/* How a job ended. The result is in the arena. */
struct outcome {
    struct arena arena;
    struct job_result result;
    enum job_origin origin;
    struct job_facts facts;
};

/* Chooses whose job starts now, and how much memory it takes of the pool's. May return NULL. */
struct pool_client *schedule_next(struct pool *pool, uint64_t *ret_memory_bytes);
uint64_t schedule_guess_memory(const struct job *job);

/* Stores a result, and shares it if it is a unit. Called without the lock. */
void pool_keep(struct pool *pool, const struct digest *key, const struct job_result *result);

/* These are called with the lock held, let go of it while they work, and return with it held. */
void slot_run_job(struct slot *slot, struct outcome *outcome);
void slot_stop_workers(struct slot *slot);

/* Changes the slot's share of the pool's memory. */
void slot_reserve(struct slot *slot, uint64_t memory_bytes);
