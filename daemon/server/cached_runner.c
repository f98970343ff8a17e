#include "daemon/server/cached_runner.h"

#include "daemon/pool/worker_process.h"
#include "lib/inputs/format.h"

/* The other kinds take less time to run than to fetch. */
static bool is_shared(const struct job *job) {
    return job->kind == JOB_COMPILE || job->kind == JOB_SHORTCUT;
}

/* Sets each job's key, and the result of each that it says was found. */
static bool *look_up(struct cached_runner *self, struct arena *arena, struct jobs jobs) {
    bool *was_found = ARENA_NEW(arena, bool, jobs.count);
    VEC(struct job *) missing = {0};
    VEC_EACH (job, jobs) {
        job->key = digest_job_key(&self->toolchain.fingerprint, job);
        job->origin = FROM_CACHE;
        was_found[job - jobs.items] =
            store_load(self->service->store, arena, &job->key, &job->result);
        if (!was_found[job - jobs.items] && is_shared(job))
            VEC_PUSH(arena, missing, job);
    }
    struct diag diag = {.arena = arena};
    remote_load(self->service->remote, &self->allowance, missing.items, missing.count, &diag);
    VEC_EACH (job, missing)
        was_found[*job - jobs.items] = (*job)->origin == FROM_REMOTE;

    pthread_mutex_lock(&self->lock);
    VEC_EACH (job, jobs)
        if (was_found[job - jobs.items])
            VEC_PUSH(&self->arena, self->used, job->key);
    if (diag.messages.count && !self->notices.count)
        VEC_PUSH(&self->arena, self->notices, text_clone(&self->arena, diag.messages.items[0]));
    pthread_mutex_unlock(&self->lock);
    return was_found;
}

/* Called with the lock held. */
static void tally(struct cached_runner *self, const struct job *job) {
    self->units[job->origin] += job->result.units;
    *(job->origin <= FROM_REMOTE ? &self->saved_ms : &self->worked_ms) += job->result.work_ms;
}

/* Called with the lock held. */
static void add_mismatch(struct cached_runner *self, const struct digest *key) {
    VEC_PUSH(&self->arena, self->mismatches,
             text_format(&self->arena,
                         "error: verification failed: a fresh result differs from the cached one, "
                         "with key %s",
                         digest_text(&self->arena, key)));
}

/* Called with the lock held. The job is for our own worker, and its inputs for LLVM's tools. */
static void keep_reproducer(struct cached_runner *self, const struct job *job) {
    struct arena *arena = &self->arena;
    struct job_request request = worker_process_request(&self->toolchain, job);
    VEC_PUSH(arena, self->reproducer,
             (struct side_file){".crash.job",
                                bytes_copy(arena, ENCODE(arena, job_request_code, &request))});
    VEC_EACH (input, job->inputs)
        VEC_PUSH(
            arena, self->reproducer,
            (struct side_file){text_format(arena, ".crash.%td.%s", input - job->inputs.items,
                                           format_of(input->bytes) == FORMAT_BITCODE ? "bc" : "o"),
                               bytes_copy(arena, input->bytes)});
}

static void ask_cluster(struct cached_runner *self, const struct pool_task *tasks, size_t count) {
    if (!count || tasks->job->kind != JOB_COMPILE || self->verifies)
        return;
    pthread_mutex_lock(&self->lock);
    uint64_t earlier_ms = self->estimate_ms;
    for (size_t i = 0; i < count; i++)
        self->estimate_ms += job_estimate_ms(tasks[i].job->cost);
    pthread_mutex_unlock(&self->lock);
    cluster_help(self->service->cluster, service_settings(self->service), &self->toolchain, tasks,
                 count, earlier_ms);
}

static enum outcome run(struct runner *runner, struct arena *arena, struct jobs jobs) {
    struct cached_runner *self = (struct cached_runner *)runner;
    const bool *was_found = look_up(self, arena, jobs);
    VEC(struct pool_task) tasks = {0};
    struct job_result *cached = ARENA_NEW(arena, struct job_result, jobs.count);
    VEC_EACH (job, jobs) {
        if (was_found[job - jobs.items] && !self->verifies)
            continue;
        cached[job - jobs.items] = job->result;
        job->result = (struct job_result){0};
        VEC_PUSH(arena, tasks, (struct pool_task){job, .verifies = self->verifies});
    }
    struct pool_batch *batch =
        pool_submit(self->client, &self->toolchain, arena, tasks.items, tasks.count);
    ask_cluster(self, tasks.items, tasks.count);
    enum outcome outcome = pool_await(batch, arena);

    pthread_mutex_lock(&self->lock);
    VEC_EACH (job, jobs)
        tally(self, job);
    VEC_EACH (task, tasks) {
        const struct job_facts *facts = &task->facts;
        if (task->job->origin == FROM_WORKER)
            VEC_PUSH(&self->arena, self->spans, facts->span);
        for (size_t i = 0; i < RETRY_COUNT; i++)
            self->retries[i] += facts->retries[i];
        if (task->job->result.outcome == OUTCOME_CRASHED && self->keeps_reproducer &&
            !self->reproducer.count)
            keep_reproducer(self, task->job);
        if (task->job->result.outcome == OUTCOME_UNAVAILABLE && outcome == OUTCOME_DONE) {
            self->machine_fault = text_clone(
                &self->arena, diag_cause(&(struct diag){.messages = task->job->result.messages}));
            outcome = OUTCOME_UNAVAILABLE;
        }
        if (task->job->result.outcome == OUTCOME_KILLED && outcome == OUTCOME_DONE) {
            self->killed_kind = task->job->kind;
            outcome = OUTCOME_KILLED;
        }
        size_t index = (size_t)(task->job - jobs.items);
        if (task->verifies && outcome == OUTCOME_DONE &&
            (facts->contradicts_cache ||
             (was_found[index] && !digest_results_agree(&cached[index], &task->job->result))))
            add_mismatch(self, &task->job->key);
    }
    pthread_mutex_unlock(&self->lock);
    return outcome;
}

static bool recall(struct runner *runner, struct arena *arena, struct job *job) {
    struct cached_runner *self = (struct cached_runner *)runner;
    /* When verifying, this still brings the remote's entry to where `remember` compares it. */
    struct job found = *job;
    if (!*look_up(self, arena, (struct jobs){&found, 1, 1}) || self->verifies)
        return false;
    *job = found;
    pthread_mutex_lock(&self->lock);
    tally(self, job);
    pthread_mutex_unlock(&self->lock);
    return true;
}

static void remember(struct runner *runner, const struct job *job) {
    struct cached_runner *self = (struct cached_runner *)runner;
    struct pending_entry entry = {digest_job_key(&self->toolchain.fingerprint, job), job->result};
    bool differs =
        self->verifies && store_contradicts(self->service->store, &entry.key, &entry.result);
    pthread_mutex_lock(&self->lock);
    if (differs)
        add_mismatch(self, &entry.key);
    VEC_PUSH(&self->arena, self->shortcuts, entry);
    pthread_mutex_unlock(&self->lock);
}

void cached_runner_init(struct cached_runner *runner, const struct service *service, uid_t user) {
    *runner = (struct cached_runner){.runner = {run, recall, remember, digest_blob},
                                     .service = service,
                                     .client = pool_client_new(service->pool, user),
                                     .allowance = {.workers = pool_size(service->pool)}};
    pthread_mutex_init(&runner->lock, NULL);
}

void cached_runner_clear(struct cached_runner *runner) {
    pool_client_free(runner->client);
    pthread_mutex_destroy(&runner->lock);
    arena_clear(&runner->arena);
}

void cached_runner_explain_kill(const struct cached_runner *runner, struct diag *diag) {
    static const char *const steps[JOB_KIND_COUNT] = {
        [JOB_EXTRACT] = "reads host bitcode", [JOB_SUMMARISE] = "reads device code",
        [JOB_SLICE] = "splits device code",   [JOB_COMPILE] = "compiles device code",
        [JOB_LINK] = "links a device image",  [JOB_WRAP] = "packs the device images"};
    struct words notes = diag->messages;
    diag->messages = (struct words){0};
    diag_add(diag, "error: a job that %s was killed on its last try, perhaps for memory",
             steps[runner->killed_kind]);
    words_append(diag->arena, &diag->messages, notes);
}

static void move_count(struct cached_runner *runner, struct counters *counters, const char *name,
                       uint64_t *count) {
    if (*count)
        VEC_PUSH(&runner->arena, *counters, (struct counter){name, *count});
    *count = 0;
}

void cached_runner_flush(struct cached_runner *runner, struct counters counters) {
    static const char *const unit_counters[] = {[FROM_CACHE] = "units.hit",
                                                [FROM_REMOTE] = "units.remote_hit",
                                                [FROM_WORKER] = "units.compiled",
                                                [FROM_CLUSTER] = "slurm.units"};
    runner->units[FROM_WORKER] += runner->units[FROM_CLUSTER];
    for (size_t i = 0; i < JOB_ORIGIN_COUNT; i++)
        move_count(runner, &counters, unit_counters[i], &runner->units[i]);
    for (size_t i = 0; i < RETRY_COUNT; i++)
        move_count(runner, &counters, text_format(&runner->arena, "retries.%s", retry_names[i]),
                   &runner->retries[i]);
    move_count(runner, &counters, "time.saved_ms", &runner->saved_ms);
    move_count(runner, &counters, "time.worked_ms", &runner->worked_ms);
    if (counters.count || runner->used.count)
        store_record(runner->service->store, counters, runner->used);
    VEC_EACH (entry, runner->shortcuts) {
        store_save(runner->service->store, &entry->key, &entry->result);
        remote_share(runner->service->remote, &entry->key);
    }
    runner->used.count = runner->shortcuts.count = 0;
}
