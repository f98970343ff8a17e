#include "daemon/pool.h"

#include "daemon/worker_process.h"
#include "lib/base/clock.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <utlist.h>

enum { WORKER_IDLE_S = 120, ATTEMPTS = 2 };

/* A task's stay in the pool: in its client's queue, then among a slot's waiters, then done. */
struct ticket {
    struct pool_task *task;
    const struct toolchain *toolchain;
    struct pool_client *client;
    struct slot *slot;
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
    bool is_busy;
};

struct pool {
    struct arena arena;
    struct store *store;
    pthread_mutex_t lock;
    pthread_cond_t work;
    struct pool_client *clients;
    struct slot *slots;
    size_t slot_count;
    bool is_stopping;
};

static struct pool_client *neediest_client(const struct pool *pool) {
    struct pool_client *best = NULL, *client;
    DL_FOREACH(pool->clients, client) {
        if (client->queue && !client->is_cancelled &&
            (!client->max_jobs || client->running < client->max_jobs) &&
            (!best || client->running < best->running))
            best = client;
    }
    return best;
}

static void add_waiter(struct slot *slot, struct ticket *ticket) {
    DL_APPEND(slot->waiters, ticket);
    ticket->slot = slot;
    ticket->client->running++;
}

static void remove_waiter(struct slot *slot, struct ticket *ticket) {
    DL_DELETE(slot->waiters, ticket);
    ticket->slot = NULL;
    ticket->client->running--;
}

/* Gives the slot its next job, handing any that is already running to the slot that has it. */
static bool take_job(struct slot *slot) {
    struct pool *pool = slot->pool;
    for (struct pool_client *client; (client = neediest_client(pool));) {
        struct ticket *ticket = client->queue;
        DL_DELETE(client->queue, ticket);
        DL_DELETE(pool->clients, client); /* equals take turns */
        DL_APPEND(pool->clients, client);

        struct slot *taker = slot;
        for (size_t i = 0; i < pool->slot_count; i++)
            if (pool->slots[i].waiters && digest_equal(&pool->slots[i].key, &ticket->task->key))
                taker = &pool->slots[i];
        add_waiter(taker, ticket);
        if (taker == slot) {
            slot->key = ticket->task->key;
            return true;
        }
    }
    return false;
}

/* Called with the lock held, and returns with it held. */
static int attempt(struct slot *slot, struct job_result *ret_result, struct diag *diag) {
    pthread_mutex_t *lock = &slot->pool->lock;
    struct ticket *lender = slot->lender = slot->waiters;
    struct worker_process *worker = &slot->workers[lender->toolchain->version - llvm_versions];
    pthread_mutex_unlock(lock);
    int r = worker_process_start(worker, lender->toolchain, diag);
    if (r == 0)
        r = worker_process_send(worker, lender->toolchain, lender->task->job);

    pthread_mutex_lock(lock);
    slot->lender = NULL;
    slot->active = r == 0 ? worker : NULL;
    if (lender->client->is_cancelled)
        pthread_cond_broadcast(&lender->client->progress);
    pthread_mutex_unlock(lock);
    if (r == 0)
        r = worker_process_receive(worker, diag->arena, ret_result);

    pthread_mutex_lock(lock);
    slot->active = NULL;
    if (r < 0 || !slot->waiters) {
        pthread_mutex_unlock(lock);
        worker_process_stop(worker);
        pthread_mutex_lock(lock);
    }
    return r;
}

static struct job_result copy_result(struct arena *arena, struct job_result result) {
    struct job_result copy = {result.status, .units = result.units, .work_ms = result.work_ms};
    VEC_EACH (message, result.messages)
        VEC_PUSH(arena, copy.messages, bytes_to_text(arena, bytes_of(*message)));
    VEC_EACH (output, result.outputs)
        VEC_PUSH(arena, copy.outputs,
                 (struct blob){bytes_copy(arena, output->bytes), output->digest});
    VEC_EACH (file, result.files)
        VEC_PUSH(arena, copy.files,
                 (struct side_file){bytes_to_text(arena, bytes_of(file->name)),
                                    bytes_copy(arena, file->bytes)});
    return copy;
}

static void deliver(struct slot *slot, struct arena *arena, struct job_result result, bool was_run,
                    struct span span) {
    while (slot->waiters) {
        struct ticket *ticket = slot->waiters;
        remove_waiter(slot, ticket);
        if (slot->waiters) {
            ticket->task->job->result = copy_result(&ticket->result_arena, result);
        } else {
            ticket->task->job->result = result;
            arena_adopt(&ticket->result_arena, arena);
        }
        ticket->task->was_run = was_run;
        ticket->task->span = span;
        was_run = false;
        ticket->is_done = true;
        if (--*ticket->pending == 0)
            pthread_cond_broadcast(&ticket->client->progress);
    }
}

/* Called with the lock held, and returns with it held. */
static void run_job(struct slot *slot) {
    struct pool *pool = slot->pool;
    AUTO_ARENA struct arena arena = {0};
    enum job_kind kind = slot->waiters->task->job->kind;
    bool must_run = slot->waiters->task->must_run;
    struct span span = {kind, (uint32_t)(slot - pool->slots), clock_us(CLOCK_MONOTONIC), 0};
    struct job_result result = {0};

    /* Another link may have finished the same job while this one was queued. */
    pthread_mutex_unlock(&pool->lock);
    bool is_cached = !must_run && store_load(pool->store, &arena, &slot->key, &result);
    pthread_mutex_lock(&pool->lock);

    struct diag diag = {.arena = &arena};
    int r = is_cached ? 0 : -ECANCELED;
    for (int i = 0; r < 0 && slot->waiters && i < ATTEMPTS; i++) {
        diag.messages.count = 0;
        r = attempt(slot, &result, &diag);
    }
    if (r < 0) {
        if (!diag.messages.count)
            diag_add(&diag, "error: a worker was killed twice on one job, perhaps for memory");
        result = (struct job_result){.status = JOB_FAILED, .messages = diag.messages};
    }
    span.end_us = clock_us(CLOCK_MONOTONIC);
    result.units = kind == JOB_COMPILE;
    if (!is_cached)
        result.work_ms = (span.end_us - span.start_us) / 1000;

    /* Images and their wrapping are kept under shortcuts instead, once the link has its reply. */
    if (!is_cached && result.status == JOB_SUCCEEDED && kind != JOB_LINK && kind != JOB_WRAP) {
        pthread_mutex_unlock(&pool->lock);
        store_save(pool->store, &slot->key, &result);
        pthread_mutex_lock(&pool->lock);
    }
    deliver(slot, &arena, result, !is_cached, span);
}

static void stop_workers(struct slot *slot) {
    pthread_mutex_unlock(&slot->pool->lock);
    for (size_t i = 0; i < llvm_version_count; i++)
        worker_process_stop(&slot->workers[i]);
    pthread_mutex_lock(&slot->pool->lock);
}

static void *serve_slot(void *argument) {
    struct slot *slot = argument;
    struct pool *pool = slot->pool;
    pthread_mutex_lock(&pool->lock);
    while (!pool->is_stopping) {
        if ((slot->is_busy = take_job(slot))) {
            run_job(slot);
            /* Finishing may have brought several clients back under their limits. */
            if (neediest_client(pool))
                pthread_cond_signal(&pool->work);
            continue;
        }
        struct timespec deadline = {.tv_sec = time(NULL) + WORKER_IDLE_S};
        if (pthread_cond_timedwait(&pool->work, &pool->lock, &deadline) == ETIMEDOUT)
            stop_workers(slot);
    }
    stop_workers(slot);
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

struct pool *pool_new(struct store *store, size_t slot_count) {
    struct arena arena = {0};
    struct pool *pool = ARENA_NEW(&arena, struct pool, 1);
    pool->store = store;
    pool->slots = ARENA_NEW(&arena, struct slot, slot_count);
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->work, NULL);

    /* Where threads are limited, the pool is smaller. */
    pthread_mutex_lock(&pool->lock);
    for (; pool->slot_count < slot_count; pool->slot_count++) {
        struct slot *slot = &pool->slots[pool->slot_count];
        slot->pool = pool;
        slot->workers = ARENA_NEW(&arena, struct worker_process, llvm_version_count);
        if (pthread_create(&slot->thread, NULL, serve_slot, slot) != 0)
            break;
    }
    pool->arena = arena;
    pthread_mutex_unlock(&pool->lock);
    if (!pool->slot_count)
        abort();
    return pool;
}

void pool_free(struct pool *pool) {
    pthread_mutex_lock(&pool->lock);
    pool->is_stopping = true;
    pthread_cond_broadcast(&pool->work);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->slot_count; i++)
        pthread_join(pool->slots[i].thread, NULL);
    struct arena arena = pool->arena;
    arena_clear(&arena);
}

struct pool_load pool_load(struct pool *pool) {
    struct pool_load load = {.slots = pool->slot_count};
    pthread_mutex_lock(&pool->lock);
    for (size_t i = 0; i < pool->slot_count; i++)
        load.busy += pool->slots[i].is_busy;
    for (const struct pool_client *client = pool->clients; client; client = client->next)
        for (const struct ticket *ticket = client->queue; ticket; ticket = ticket->next)
            load.queued++;
    pthread_mutex_unlock(&pool->lock);
    return load;
}

struct pool_client *pool_client_new(struct pool *pool) {
    struct pool_client *client = calloc(1, sizeof *client);
    if (!client)
        abort();
    client->pool = pool;
    pthread_cond_init(&client->progress, NULL);
    pthread_mutex_lock(&pool->lock);
    DL_APPEND(pool->clients, client);
    pthread_mutex_unlock(&pool->lock);
    return client;
}

void pool_client_free(struct pool_client *client) {
    pthread_mutex_lock(&client->pool->lock);
    DL_DELETE(client->pool->clients, client);
    pthread_mutex_unlock(&client->pool->lock);
    pthread_cond_destroy(&client->progress);
    free(client);
}

void pool_client_limit(struct pool_client *client, size_t max_jobs) {
    pthread_mutex_lock(&client->pool->lock);
    client->max_jobs = max_jobs;
    pthread_mutex_unlock(&client->pool->lock);
}

void pool_client_cancel(struct pool_client *client) {
    pthread_mutex_lock(&client->pool->lock);
    client->is_cancelled = true;
    pthread_cond_broadcast(&client->progress);
    pthread_mutex_unlock(&client->pool->lock);
}

/* The short jobs that prepare or finish a link go before its units: others are waiting on them. */
static int compare_urgency(const struct ticket *a, const struct ticket *b) {
    const struct job *one = a->task->job, *other = b->task->job;
    int order = (one->kind == JOB_COMPILE) - (other->kind == JOB_COMPILE);
    return order ? order : (one->cost < other->cost) - (one->cost > other->cost);
}

static void withdraw(struct ticket *ticket) {
    struct pool_client *client = ticket->client;
    while (ticket->slot && ticket->slot->lender == ticket)
        pthread_cond_wait(&client->progress, &client->pool->lock);
    struct slot *slot = ticket->slot;
    if (slot) {
        remove_waiter(slot, ticket);
        if (!slot->waiters && slot->active)
            worker_process_interrupt(slot->active);
    } else if (!ticket->is_done) {
        DL_DELETE(client->queue, ticket);
    }
}

int pool_run(struct pool_client *client, const struct toolchain *toolchain, struct arena *arena,
             struct pool_task *tasks, size_t count) {
    struct pool *pool = client->pool;
    struct ticket *tickets = ARENA_NEW(arena, struct ticket, count);
    size_t pending = count;

    pthread_mutex_lock(&pool->lock);
    for (size_t i = 0; i < count; i++) {
        tickets[i] = (struct ticket){&tasks[i], toolchain, client, .pending = &pending};
        DL_APPEND(client->queue, &tickets[i]);
        pthread_cond_signal(&pool->work);
    }
    DL_SORT(client->queue, compare_urgency);
    while (pending && !client->is_cancelled)
        pthread_cond_wait(&client->progress, &pool->lock);
    int r = client->is_cancelled ? -ECANCELED : 0;
    for (size_t i = 0; i < count; i++)
        withdraw(&tickets[i]);
    pthread_mutex_unlock(&pool->lock);

    for (size_t i = 0; i < count; i++)
        arena_adopt(arena, &tickets[i].result_arena);
    return r;
}
