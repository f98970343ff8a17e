#include "daemon/cached_runner.h"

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

static int run(struct runner *runner, struct arena *arena, struct jobs jobs) {
    struct cached_runner *self = (struct cached_runner *)runner;
    VEC(struct pool_task) missed = {0};
    VEC_EACH (job, jobs) {
        struct pool_task task = {job, digest_job_key(&self->toolchain.fingerprint, job), false};
        if (!look_up(self, arena, &task.key, job))
            VEC_PUSH(arena, missed, task);
    }
    int r = pool_run(self->client, &self->toolchain, arena, missed.items, missed.count);

    pthread_mutex_lock(&self->lock);
    VEC_EACH (task, missed)
        *(task->was_run ? &self->units_compiled : &self->units_hit) += task->job->result.units;
    pthread_mutex_unlock(&self->lock);
    return r;
}

static bool recall(struct runner *runner, struct arena *arena, struct job *job) {
    struct cached_runner *self = (struct cached_runner *)runner;
    struct digest key = digest_job_key(&self->toolchain.fingerprint, job);
    return look_up(self, arena, &key, job);
}

static void remember(struct runner *runner, const struct job *job) {
    struct cached_runner *self = (struct cached_runner *)runner;
    struct pending_entry entry = {digest_job_key(&self->toolchain.fingerprint, job), job->result};
    pthread_mutex_lock(&self->lock);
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
    if (counters.count || runner->used.count)
        store_record(runner->store, counters, runner->used);
    VEC_EACH (entry, runner->shortcuts)
        store_save(runner->store, &entry->key, &entry->result);
    runner->units_hit = runner->units_compiled = 0;
    runner->used.count = runner->shortcuts.count = 0;
}
