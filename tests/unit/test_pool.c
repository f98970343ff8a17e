/* Who shares whose result, at moments that no real link can be held in. The test stops a slot as it
 * looks in the store. There is no worker, so a job that gets as far as one just ends as stale. */
#include "daemon/pool/pool.h"
#include "daemon/pool/worker_process.h"
#include "lib/job/request.h"
#include "proto/frame.h"
#include "tests/unit/entries.h"

#include <errno.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/socket.h>

static sem_t slot_is_looking, slot_may_look;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap chooses the names. */
__typeof__(store_load) __real_store_load, __wrap_store_load;

bool __wrap_store_load(struct store *store, struct arena *into, const struct digest *entry_key,
                       struct job_result *ret_result) {
    sem_post(&slot_is_looking);
    sem_wait(&slot_may_look);
    return __real_store_load(store, into, entry_key, ret_result);
}
/* NOLINTEND(bugprone-reserved-identifier) */

struct service {
    struct store *store;
    struct remote *remote;
    struct pool *pool;
};

/* Its store has the entries 1 and 2. */
static struct service open_service(size_t slots) {
    static const struct settings no_remote;
    sem_init(&slot_is_looking, 0, 0);
    sem_init(&slot_may_look, 0, 0);
    struct service service = {store_new(text_format(arena, "%s/cache", test_folder), 1 << 30)};
    save(service.store, 1, 10);
    save(service.store, 2, 10);
    service.remote = remote_new(service.store, &no_remote);
    service.pool =
        pool_new(service.store, service.remote, (struct pool_limits){slots, 0, UINT32_MAX});
    return service;
}

static void close_service(struct service service) {
    pool_free(service.pool);
    remote_stop(service.remote);
    remote_free(service.remote);
    store_free(service.store);
}

struct link {
    struct pool_client *client;
    struct toolchain toolchain;
    struct job job;
    struct pool_task task;
    struct pool_batch *batch;
};

static struct link *submit(struct pool *pool, int entry, bool verifies) {
    struct link *link = ARENA_NEW(arena, struct link, 1);
    *link = (struct link){pool_client_new(pool, 0),
                          {19, "absent-worker", ""},
                          {JOB_COMPILE, .key = *key(entry)},
                          {&link->job, verifies}};
    for (size_t i = 0; i < TOOL_COUNT; i++)
        link->toolchain.tools.paths[i] = "";
    link->batch = pool_submit(link->client, &link->toolchain, arena, &link->task, 1);
    return link;
}

static enum job_origin finish(struct link *link) {
    pool_await(link->batch, arena);
    pool_client_free(link->client);
    return link->job.origin;
}

TEST(verifying_task_does_not_join_a_job_that_the_cache_serves) {
    struct service service = open_service(2);
    struct link *plain = submit(service.pool, 1, false);
    sem_wait(&slot_is_looking);
    struct link *joining = submit(service.pool, 1, false),
                *verifying = submit(service.pool, 1, true);
    while (pool_load(service.pool).queued)
        sched_yield();
    sem_post(&slot_may_look);

    assert_int_equal(finish(plain), FROM_CACHE);
    assert_int_equal(finish(joining), FROM_CACHE);
    assert_int_equal(finish(verifying), FROM_WORKER);
    close_service(service);
}

TEST(verifying_task_takes_nothing_from_the_cluster) {
    struct service service = open_service(1);
    struct link *ahead = submit(service.pool, 1, false);
    sem_wait(&slot_is_looking);
    struct link *plain = submit(service.pool, 2, false), *verifying = submit(service.pool, 2, true);
    struct job_result offered = random_result(2, 10);
    assert_true(pool_offer(service.pool, key(2), &offered));
    assert_false(pool_wants(service.pool, key(2)));
    sem_post(&slot_may_look);

    assert_int_equal(finish(ahead), FROM_CACHE);
    assert_int_equal(finish(plain), FROM_CLUSTER);
    assert_int_equal(finish(verifying), FROM_WORKER);
    close_service(service);
}

/* Codes a reply whose outputs are all the frame's one file, which no worker of ours would send. */
static void codec_repeating_reply(struct codec *codec, struct blob *blob) {
    struct job_result reply = {OUTCOME_DONE};
    uint64_t count = FRAME_MAX_PAYLOAD / blob->bytes.size + 1;
    CODEC_ENUM(codec, reply.outcome, OUTCOME_COUNT);
    codec_words(codec, &reply.messages);
    codec_u64(codec, &count);
    codec_blob(codec, blob);
    while (--count)
        codec_below(codec, 1, 2);
    codec_side_files(codec, &reply.files);
    codec_u64(codec, &reply.work_ms);
}

TEST(reply_that_names_one_file_too_often_is_refused_unread) {
    struct bytes zeros = {ARENA_NEW(arena, uint8_t, LARGE_BLOB_BYTES), LARGE_BLOB_BYTES};
    struct blob file = blob_of_pieces(arena, (struct bytes_list){.items = &zeros, .count = 1});
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    assert_int_equal(
        frame_send(ends[0], FRAME_JOB, ENCODE_MESSAGE(arena, codec_repeating_reply, &file)), 0);
    struct worker_process worker = {.fd = ends[1]};
    assert_int_equal(worker_process_receive(&worker, arena, 0, &(struct job_result){0}), -EMSGSIZE);
    close(ends[0]);
    close(ends[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(verifying_task_does_not_join_a_job_that_the_cache_serves),
        CASE(verifying_task_takes_nothing_from_the_cluster),
        CASE(reply_that_names_one_file_too_often_is_refused_unread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
