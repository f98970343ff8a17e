/* Sees one job through on a slot's workers, whatever becomes of them. */
#include "daemon/pool_state.h"

#include "lib/base/clock.h"
#include "lib/base/process.h"
#include "proto/release.h"

#include <errno.h>
#include <sys/wait.h>

enum { ATTEMPTS = 3 };

void slot_reserve(struct slot *slot, uint64_t memory_bytes) {
    struct pool *pool = slot->pool;
    pool->memory_in_use += memory_bytes - slot->memory_bytes;
    slot->memory_bytes = memory_bytes;
    slot->holds_up_a_retry = false;
    pthread_cond_broadcast(&pool->room);
}

/* A job that was killed may have wanted more memory than we thought. */
static void wait_to_run_alone(struct slot *slot) {
    struct pool *pool = slot->pool;
    slot_reserve(slot, 0);
    for (struct slot *other = pool->slots; other && !pool->waiting_to_run_alone;
         other = other->next)
        other->holds_up_a_retry = other->memory_bytes;
    pool->waiting_to_run_alone++;
    pthread_cond_broadcast(&pool->work);
    while (pool->memory_in_use && slot->waiters)
        pthread_cond_wait(&pool->room, &pool->lock);
    pool->waiting_to_run_alone--;
    slot_reserve(slot, slot->waiters ? pool->limits.memory_bytes : 0);
}

/* Returns why a worker that ended with `status` can run no job, or NULL if that is not so. */
static const char *unfitness(int status) {
    if (process_failed_to_load(status))
        return "cannot load its libraries";
    return WIFEXITED(status) && WEXITSTATUS(status) == EXIT_OTHER_RELEASE
               ? "is of another release than the daemon"
               : NULL;
}

/* Returns -ENOLINK, having said why, if the machine kept the job from running. */
static int attempt(struct slot *slot, uint64_t patience_s, struct job_result *ret_result,
                   struct diag *diag) {
    pthread_mutex_t *lock = &slot->pool->lock;
    struct ticket *lender = slot->lender = slot->waiters;
    struct toolchain toolchain = toolchain_copy(diag->arena, lender->toolchain);
    struct worker_process *worker = &slot->workers[toolchain.version - llvm_versions];
    uint32_t tools = lender->task->job->tools;
    pthread_mutex_unlock(lock);
    int r = worker_process_start(worker, &toolchain, diag) < 0 ? -ENOLINK : 0;
    if (r == 0)
        r = worker_process_send(worker, &toolchain, lender->task->job, patience_s);

    pthread_mutex_lock(lock);
    slot->lender = NULL;
    slot->active = r == 0 ? worker : NULL;
    pthread_cond_broadcast(&lender->client->progress);
    pthread_mutex_unlock(lock);
    if (r == 0)
        r = worker_process_receive(worker, diag->arena, patience_s, ret_result);
    if (r == 0 && ret_result->status == JOB_HINDERED) {
        diag->messages = ret_result->messages;
        worker->prefers_tmpdir = !worker->prefers_tmpdir;
        r = -ENOLINK;
    }
    if (!toolchain_is_current(&toolchain, tools))
        r = -ESTALE;

    pthread_mutex_lock(lock);
    slot->active = NULL;
    if (r < 0 || !slot->waiters) {
        pthread_mutex_unlock(lock);
        const char *fault = unfitness(worker_process_stop(worker));
        if (fault && r != -ESTALE)
            r = diag_error(diag, -ENOLINK, "%s %s", toolchain.worker, fault);
        pthread_mutex_lock(lock);
    }
    return r;
}

static void run_with_retries(struct slot *slot, struct outcome *outcome) {
    struct diag diag = {.arena = &outcome->arena};
    int r = -ECANCELED;
    for (int i = 1; slot->waiters; i++) {
        /* A tool may rightly be idle, as one that runs elsewhere is, so in the end we just wait. */
        bool is_last = i == ATTEMPTS;
        diag.messages.count = 0;
        r = attempt(slot, is_last ? 0 : slot->pool->limits.stall_timeout_s, &outcome->result,
                    &diag);
        if (r == 0 || r == -ESTALE || is_last || !slot->waiters)
            break;
        if (r == -ETIMEDOUT) {
            outcome->facts.retries[RETRY_STALLED]++;
        } else if (r != -ENOLINK) {
            outcome->facts.retries[RETRY_KILLED]++;
            wait_to_run_alone(slot);
        }
    }
    outcome->facts.is_stale = r == -ESTALE;
    if (r == -ENOLINK)
        outcome->result = (struct job_result){JOB_HINDERED, diag.messages};
    else if (r < 0)
        outcome->result = (struct job_result){JOB_KILLED};
}

void slot_run_job(struct slot *slot, struct outcome *outcome) {
    struct pool *pool = slot->pool;
    struct job_result *result = &outcome->result;
    enum job_kind kind = slot->waiters->task->job->kind;
    bool verifies = slot->waiters->task->verifies;
    uint64_t start_us = clock_us(CLOCK_MONOTONIC);

    /* Another link may have finished the same job while this one was queued. */
    pthread_mutex_unlock(&pool->lock);
    bool is_cached = !verifies && store_load(pool->store, &outcome->arena, &slot->key, result);
    pthread_mutex_lock(&pool->lock);
    if (is_cached)
        return;

    run_with_retries(slot, outcome);
    uint64_t end_us = clock_us(CLOCK_MONOTONIC);
    outcome->origin = FROM_WORKER;
    outcome->facts.span = (struct span){kind, slot->number, start_us, end_us};
    result->units = kind == JOB_COMPILE;
    result->work_ms = (end_us - start_us) / 1000;

    /* Images and their wrapping are kept under shortcuts instead, once the link has its reply. */
    if (result->status == JOB_SUCCEEDED && kind != JOB_LINK && kind != JOB_WRAP) {
        pthread_mutex_unlock(&pool->lock);
        /* The entry may have been stored since the link looked, and is about to be replaced. */
        outcome->facts.contradicts_cache =
            verifies && store_contradicts(pool->store, &slot->key, result);
        pool_keep(pool, &slot->key, result);
        pthread_mutex_lock(&pool->lock);
    }
}

void slot_stop_workers(struct slot *slot) {
    pthread_mutex_unlock(&slot->pool->lock);
    for (size_t i = 0; i < llvm_version_count; i++)
        worker_process_stop(&slot->workers[i]);
    pthread_mutex_lock(&slot->pool->lock);
}
