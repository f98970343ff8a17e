#include "daemon/cached_runner.h"

#include "daemon/worker_process.h"
#include "lib/inputs/format.h"

static bool look_up(struct cached_runner *self, struct arena *arena, const struct digest *key,
                    struct job *job) {
    if (!store_load(self->store, arena, key, &job->result))
        return false;
    pthread_mutex_lock(&self->lock);
    self->units_hit += job->result.units;
    VEC_PUSH(&self->arena, self->used, *key);
    pthread_mutex_unlock(&self->lock);
    return true;
}

static bool results_agree(const struct job_result *a, const struct job_result *b) {
    bool agree = a->status == b->status && a->outputs.count == b->outputs.count;
    for (size_t i = 0; agree && i < a->outputs.count; i++)
        agree = digest_equal(&a->outputs.items[i].digest, &b->outputs.items[i].digest);
    return agree;
}

/* Called with the lock held. */
static void verify(struct cached_runner *self, const struct digest *key,
                   const struct job_result *cached, const struct job_result *fresh) {
    if (results_agree(cached, fresh))
        return;
    struct buffer message = {.arena = &self->arena};
    buffer_printf(
        &message,
        "error: verification failed: a fresh result differs from the cached one, with key ");
    for (size_t i = 0; i < sizeof key->bytes; i++)
        buffer_printf(&message, "%02x", key->bytes[i]);
    VEC_PUSH(&self->arena, self->mismatches, buffer_text(&message));
}

/* Called with the lock held. The job is for our own worker, and its inputs for LLVM's tools. */
static void keep_reproducer(struct cached_runner *self, const struct job *job) {
    struct arena *arena = &self->arena;
    struct bytes_list pieces = worker_process_encode(arena, &self->toolchain, job);
    struct buffer file = {.arena = arena};
    VEC_EACH (piece, pieces)
        buffer_append(&file, *piece);
    VEC_PUSH(arena, self->reproducer, (struct side_file){".crash.job", buffer_bytes(&file)});
    VEC_EACH (input, job->inputs)
        VEC_PUSH(
            arena, self->reproducer,
            (struct side_file){text_format(arena, ".crash.%td.%s", input - job->inputs.items,
                                           format_of(input->bytes) == FORMAT_BITCODE ? "bc" : "o"),
                               input->bytes});
}

static int run(struct runner *runner, struct arena *arena, struct jobs jobs) {
    struct cached_runner *self = (struct cached_runner *)runner;
    VEC(struct pool_task) tasks = {0};
    struct job_result *cached =
        ARENA_NEW(arena, struct job_result, self->verifies ? jobs.count : 0);
    VEC_EACH (job, jobs) {
        struct pool_task task = {job, digest_job_key(&self->toolchain.fingerprint, job)};
        if (self->verifies)
            task.must_run = store_load(self->store, arena, &task.key, &cached[tasks.count]);
        if (self->verifies || !look_up(self, arena, &task.key, job))
            VEC_PUSH(arena, tasks, task);
    }
    int r = pool_run(self->client, &self->toolchain, arena, tasks.items, tasks.count);

    pthread_mutex_lock(&self->lock);
    VEC_EACH (task, tasks) {
        const struct job_facts *facts = &task->facts;
        *(facts->was_run ? &self->units_compiled : &self->units_hit) += task->job->result.units;
        if (facts->was_run)
            VEC_PUSH(&self->arena, self->spans, facts->span);
        for (size_t i = 0; i < RETRY_COUNT; i++)
            self->retries[i] += facts->retries[i];
        if (task->job->result.status == JOB_CRASHED && self->keeps_reproducer &&
            !self->reproducer.count)
            keep_reproducer(self, task->job);
        if (task->must_run && r == 0)
            verify(self, &task->key, &cached[task - tasks.items], &task->job->result);
    }
    pthread_mutex_unlock(&self->lock);
    return r;
}

static bool recall(struct runner *runner, struct arena *arena, struct job *job) {
    struct cached_runner *self = (struct cached_runner *)runner;
    struct digest key = digest_job_key(&self->toolchain.fingerprint, job);
    return !self->verifies && look_up(self, arena, &key, job);
}

static void remember(struct runner *runner, const struct job *job) {
    struct cached_runner *self = (struct cached_runner *)runner;
    struct pending_entry entry = {digest_job_key(&self->toolchain.fingerprint, job), job->result};
    AUTO_ARENA struct arena scratch = {0};
    struct job_result cached;
    bool was_cached = self->verifies && store_load(self->store, &scratch, &entry.key, &cached);
    pthread_mutex_lock(&self->lock);
    if (was_cached)
        verify(self, &entry.key, &cached, &entry.result);
    VEC_PUSH(&self->arena, self->shortcuts, entry);
    pthread_mutex_unlock(&self->lock);
}

void cached_runner_init(struct cached_runner *runner, const struct service *service) {
    *runner = (struct cached_runner){.runner = {run, recall, remember, digest_blob},
                                     .store = service->store,
                                     .client = pool_client_new(service->pool)};
    pthread_mutex_init(&runner->lock, NULL);
}

void cached_runner_clear(struct cached_runner *runner) {
    pool_client_free(runner->client);
    pthread_mutex_destroy(&runner->lock);
    arena_clear(&runner->arena);
}

void cached_runner_flush(struct cached_runner *runner, struct counters counters) {
    if (runner->units_hit)
        VEC_PUSH(&runner->arena, counters, (struct counter){"units.hit", runner->units_hit});
    if (runner->units_compiled)
        VEC_PUSH(&runner->arena, counters,
                 (struct counter){"units.compiled", runner->units_compiled});
    for (size_t i = 0; i < RETRY_COUNT; i++) {
        if (runner->retries[i])
            VEC_PUSH(&runner->arena, counters,
                     (struct counter){text_format(&runner->arena, "retries.%s", retry_names[i]),
                                      runner->retries[i]});
        runner->retries[i] = 0;
    }
    if (counters.count || runner->used.count)
        store_record(runner->store, counters, runner->used);
    VEC_EACH (entry, runner->shortcuts)
        store_save(runner->store, &entry->key, &entry->result);
    runner->units_hit = runner->units_compiled = 0;
    runner->used.count = runner->shortcuts.count = 0;
}
