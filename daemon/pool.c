#include "daemon/pool_state.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>
#include <utlist.h>

/* Smaller jobs may pass one that waits for memory, but not for ever. */
enum { WORKER_IDLE_S = 120, MAX_OVERTAKINGS = 100 };

/* The peaks of real jobs are within these. A guess that is too low costs a retry, alone. */
static uint64_t guess_memory(const struct job *job) {
    uint64_t input_bytes = 0;
    VEC_EACH (input, job->inputs)
        input_bytes += input->bytes.size;
    if (job->kind == JOB_COMPILE)
        return (128 << 20) + 64 * input_bytes;
    return (64 << 20) + (job->kind == JOB_LINK || job->kind == JOB_WRAP ? 8 : 24) * input_bytes;
}

static bool wants_a_slot(const struct pool_client *client) {
    return client->queue && !client->is_cancelled &&
           (!client->max_jobs || client->running < client->max_jobs);
}

static bool next_job_fits(const struct pool_client *client) {
    const struct pool *pool = client->pool;
    return pool->memory_in_use + client->queue->memory_bytes <= pool->limits.memory_bytes;
}

static struct pool_client *neediest_client(const struct pool *pool, bool whose_job_fits) {
    struct pool_client *best = NULL, *client;
    DL_FOREACH(pool->clients, client) {
        if (wants_a_slot(client) && (!whose_job_fits || next_job_fits(client)) &&
            (!best || client->running < best->running))
            best = client;
    }
    return best;
}

static struct pool_client *next_client(struct pool *pool) {
    struct pool_client *first = pool->waiting_to_run_alone ? NULL : neediest_client(pool, false);
    if (!first || next_job_fits(first))
        return first;
    struct pool_client *other =
        first->times_overtaken < MAX_OVERTAKINGS ? neediest_client(pool, true) : NULL;
    first->times_overtaken += other != NULL;
    return other;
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
    for (struct pool_client *client; (client = next_client(pool));) {
        struct ticket *ticket = client->queue;
        DL_DELETE(client->queue, ticket);
        DL_DELETE(pool->clients, client); /* equals take turns */
        DL_APPEND(pool->clients, client);
        client->times_overtaken = 0;

        struct slot *taker = slot;
        for (size_t i = 0; i < pool->limits.slots; i++)
            if (pool->slots[i].waiters && digest_equal(&pool->slots[i].key, &ticket->task->key))
                taker = &pool->slots[i];
        add_waiter(taker, ticket);
        if (taker == slot) {
            slot->key = ticket->task->key;
            slot_reserve(slot, ticket->memory_bytes);
            return true;
        }
    }
    return false;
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

static void deliver(struct slot *slot, struct outcome *outcome) {
    while (slot->waiters) {
        struct ticket *ticket = slot->waiters;
        struct pool_task *task = ticket->task;
        remove_waiter(slot, ticket);
        if (slot->waiters) {
            task->job->result = copy_result(&ticket->result_arena, outcome->result);
        } else {
            task->job->result = outcome->result;
            arena_adopt(&ticket->result_arena, &outcome->arena);
        }
        task->facts = outcome->facts;
        outcome->facts = (struct job_facts){.is_stale = outcome->facts.is_stale};
        ticket->is_done = true;
        if (--*ticket->pending == 0)
            pthread_cond_broadcast(&ticket->client->progress);
    }
}

static void *serve_slot(void *argument) {
    struct slot *slot = argument;
    struct pool *pool = slot->pool;
    pthread_mutex_lock(&pool->lock);
    while (!pool->is_stopping) {
        if ((slot->is_busy = take_job(slot))) {
            /* Whatever made room for this job may have made room for more. */
            if (neediest_client(pool, true))
                pthread_cond_signal(&pool->work);
            struct outcome outcome = {0};
            slot_run_job(slot, &outcome);
            deliver(slot, &outcome);
            slot_reserve(slot, 0);
            arena_clear(&outcome.arena);
            continue;
        }
        struct timespec deadline = {.tv_sec = time(NULL) + WORKER_IDLE_S};
        if (pthread_cond_timedwait(&pool->work, &pool->lock, &deadline) == ETIMEDOUT)
            slot_stop_workers(slot);
    }
    slot_stop_workers(slot);
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

struct pool *pool_new(struct store *store, struct pool_limits limits) {
    struct arena arena = {0};
    struct pool *pool = ARENA_NEW(&arena, struct pool, 1);
    pool->store = store;
    pool->limits = limits;
    pool->slots = ARENA_NEW(&arena, struct slot, limits.slots);
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->work, NULL);
    pthread_cond_init(&pool->room, NULL);

    /* Where threads are limited, the pool is smaller. */
    pthread_mutex_lock(&pool->lock);
    for (pool->limits.slots = 0; pool->limits.slots < limits.slots; pool->limits.slots++) {
        struct slot *slot = &pool->slots[pool->limits.slots];
        slot->pool = pool;
        slot->workers = ARENA_NEW(&arena, struct worker_process, llvm_version_count);
        if (pthread_create(&slot->thread, NULL, serve_slot, slot) != 0)
            break;
    }
    pool->arena = arena;
    pthread_mutex_unlock(&pool->lock);
    if (!pool->limits.slots)
        abort();
    return pool;
}

void pool_free(struct pool *pool) {
    pthread_mutex_lock(&pool->lock);
    pool->is_stopping = true;
    pthread_cond_broadcast(&pool->work);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->limits.slots; i++)
        pthread_join(pool->slots[i].thread, NULL);
    struct arena arena = pool->arena;
    arena_clear(&arena);
}

struct pool_load pool_load(struct pool *pool) {
    struct pool_load load = {.slots = pool->limits.slots,
                             .memory_bytes = pool->limits.memory_bytes};
    pthread_mutex_lock(&pool->lock);
    for (size_t i = 0; i < pool->limits.slots; i++)
        load.busy += pool->slots[i].is_busy;
    for (const struct pool_client *client = pool->clients; client; client = client->next) {
        load.awaited += client->running;
        for (const struct ticket *ticket = client->queue; ticket; ticket = ticket->next)
            load.queued++;
    }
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
        pthread_cond_broadcast(&client->pool->room);
    } else if (!ticket->is_done) {
        DL_DELETE(client->queue, ticket);
        pthread_cond_signal(&client->pool->work); /* it may have held others back */
    }
}

int pool_run(struct pool_client *client, const struct toolchain *toolchain, struct arena *arena,
             struct pool_task *tasks, size_t count) {
    struct pool *pool = client->pool;
    if (!count)
        return 0;
    struct ticket *tickets = ARENA_NEW(arena, struct ticket, count);
    size_t pending = count;

    pthread_mutex_lock(&pool->lock);
    for (size_t i = 0; i < count; i++) {
        tickets[i] = (struct ticket){&tasks[i], toolchain, client, .pending = &pending};
        uint64_t guess = guess_memory(tasks[i].job), limit = pool->limits.memory_bytes;
        tickets[i].memory_bytes = guess < limit ? guess : limit;
        DL_APPEND(client->queue, &tickets[i]);
    }
    pthread_cond_signal(&pool->work);
    DL_SORT(client->queue, compare_urgency);
    while (pending && !client->is_cancelled)
        pthread_cond_wait(&client->progress, &pool->lock);
    int r = client->is_cancelled ? -ECANCELED : 0;
    for (size_t i = 0; i < count; i++)
        withdraw(&tickets[i]);
    pthread_mutex_unlock(&pool->lock);

    for (size_t i = 0; i < count; i++) {
        arena_adopt(arena, &tickets[i].result_arena);
        r = r == 0 && tasks[i].facts.is_stale ? -ESTALE : r;
    }
    return r;
}
