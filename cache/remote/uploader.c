/* The remote's background thread: it uploads, and tries the remote again after a rest. The queue
 * holds only keys; the entries wait in the store. */
#include "cache/remote/state.h"
#include "lib/base/clock.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

enum { QUEUE_SIZE = 1 << 17, BATCH_ENTRIES = 64, BATCH_BYTES = 16 << 20 };
enum { PATIENCE_US = 5000000, IDLE_CONNECTION_US = 60000000 };

/* A file system shows nothing of a write until it has ended. */
enum { SLOWEST_BYTES_PER_US = 10 };

static struct digest *queue_at(struct remote *remote, size_t index) {
    return &remote->queue[(remote->queue_start + index) % QUEUE_SIZE];
}

void remote_share(struct remote *remote, const struct digest *key) {
    const struct settings *settings = remote->settings;
    if (!settings->remote || !settings->signing_key)
        return;
    pthread_mutex_lock(&remote->lock);
    if (!remote->queue)
        remote->queue = calloc(QUEUE_SIZE, sizeof *remote->queue);
    bool has_room = remote->queue && remote->has_uploader && remote->queued < QUEUE_SIZE;
    if (has_room) {
        *queue_at(remote, remote->queued++) = *key;
        remote->ever_queued++;
    }
    remote->unsent += !has_room;
    pthread_cond_broadcast(&remote->changed);
    pthread_mutex_unlock(&remote->lock);
    if (!has_room)
        store_count(remote->store, "remote.failed_uploads", 1);
}

void remote_store_and_share(struct remote *remote, const struct digest *key,
                            const struct job_result *result) {
    store_save(remote->store, key, result);
    if (result->units)
        remote_share(remote, key);
}

struct batch {
    size_t count;
    struct digest keys[BATCH_ENTRIES];
    enum transfer_state states[BATCH_ENTRIES];
    uint64_t sizes[BATCH_ENTRIES];
};

/* Returns the fault, or NULL. An entry that has left the store counts as absent. */
static const char *upload(struct remote *remote, struct batch *batch, struct arena *arena) {
    const struct settings *settings = remote->settings;
    struct keyring keyring = {0};
    const char *fault = NULL;
    if (!settings->remote || !settings->signing_key) {
        for (size_t i = 0; i < batch->count; i++)
            batch->states[i] = TRANSFER_ABSENT;
        return NULL;
    }
    struct exchange *exchange = remote_prepare(settings, true, &keyring, &fault, arena);
    if (!exchange)
        return fault;

    size_t places[BATCH_ENTRIES], count = 0, bytes = 0;
    for (size_t i = 0; i < batch->count && bytes < BATCH_BYTES; i++) {
        AUTO_ARENA struct arena scratch = {0};
        struct transfer transfer = {batch->keys[i]};
        struct blob entry;
        batch->states[i] = TRANSFER_ABSENT;
        if (!store_load_packed(remote->store, &scratch, &transfer.key, &entry) ||
            entry.bytes.size >= REMOTE_MAX_ENTRY_BYTES)
            continue;
        transfer.body = envelope_seal(&exchange->arena, &keyring, &transfer.key, entry.bytes);
        bytes += batch->sizes[i] = transfer.body.size;
        VEC_PUSH(&exchange->arena, exchange->transfers, transfer);
        places[count++] = i;
    }
    enum transfer_state states[BATCH_ENTRIES] = {0};
    fault = remote_complete(exchange, PATIENCE_US + bytes / SLOWEST_BYTES_PER_US, states, arena);
    for (size_t i = 0; i < count; i++)
        batch->states[places[i]] = states[i];
    return fault;
}

/* Called with the lock held. What got no answer stays at the front of the queue. */
static void upload_some(struct remote *remote) {
    AUTO_ARENA struct arena arena = {0};
    struct batch batch = {remote->queued < BATCH_ENTRIES ? remote->queued : BATCH_ENTRIES};
    for (size_t i = 0; i < batch.count; i++)
        batch.keys[i] = *queue_at(remote, i);
    pthread_mutex_unlock(&remote->lock);

    const char *fault = upload(remote, &batch, &arena);
    struct counter tally[] = {
        {"remote.uploads"}, {"remote.uploaded_bytes"}, {"remote.failed_uploads"}};
    for (size_t i = 0; i < batch.count; i++) {
        tally[0].value += batch.states[i] == TRANSFER_DONE;
        tally[1].value += batch.states[i] == TRANSFER_DONE ? batch.sizes[i] : 0;
        tally[2].value += batch.states[i] > TRANSFER_DONE;
    }
    store_record(remote->store, (struct counters){tally, COUNT_OF(tally)}, (struct digests){0});
    remote_note(remote, &remote->writing, fault);

    pthread_mutex_lock(&remote->lock);
    size_t settled = batch.count;
    for (size_t i = batch.count; i-- > 0;)
        if (batch.states[i] == TRANSFER_PENDING)
            *queue_at(remote, --settled) = batch.keys[i];
    remote->queue_start = (remote->queue_start + settled) % QUEUE_SIZE;
    remote->queued -= settled;
    remote->ever_settled += settled;
    remote->unsent += tally[2].value;
    remote->attempts += fault != NULL;
    remote->flush_is_waiting = false;
    if (!fault)
        remote->writing.failures = 0;
    pthread_cond_broadcast(&remote->changed);
}

static void retry_reading(struct remote *remote) {
    AUTO_ARENA struct arena arena = {0};
    pthread_mutex_unlock(&remote->lock);
    remote_note(remote, &remote->reading, remote_try_reading(remote, &arena));
    pthread_mutex_lock(&remote->lock);
}

/* A remote that cannot be read is not written to either. */
static uint64_t upload_time_us(const struct remote *remote) {
    if (!remote->queued)
        return UINT64_MAX;
    if (remote->flush_is_waiting)
        return 0;
    return *remote->reading.fault   ? UINT64_MAX
           : *remote->writing.fault ? remote->writing.retry_at_us
                                    : 0;
}

void *remote_run_uploader(void *argument) {
    struct remote *remote = argument;
    pthread_mutex_lock(&remote->lock);
    while (!remote->is_stopping) {
        uint64_t now_us = clock_us(CLOCK_MONOTONIC), upload_us = upload_time_us(remote);
        uint64_t retry_us = *remote->reading.fault ? remote->reading.retry_at_us : UINT64_MAX;
        uint64_t next_us = upload_us < retry_us ? upload_us : retry_us;
        if (upload_us <= now_us) {
            upload_some(remote);
        } else if (retry_us <= now_us) {
            retry_reading(remote);
        } else if (!clock_wait(&remote->changed, &remote->lock,
                               next_us == UINT64_MAX ? now_us + IDLE_CONNECTION_US : next_us)) {
            pthread_mutex_unlock(&remote->lock);
            exchange_close_idle();
            pthread_mutex_lock(&remote->lock);
        }
    }
    for (uint64_t attempts = remote->attempts; remote->queued && remote->attempts == attempts;)
        upload_some(remote);
    uint64_t left = remote->queued;
    pthread_mutex_unlock(&remote->lock);
    if (left)
        store_count(remote->store, "remote.failed_uploads", left);
    return NULL;
}

int remote_flush(struct remote *remote, struct diag *diag) {
    pthread_mutex_lock(&remote->lock);
    uint64_t goal = remote->ever_queued, attempts = remote->attempts;
    while (remote->ever_settled < goal && remote->attempts == attempts) {
        if (!remote->flush_is_waiting)
            pthread_cond_broadcast(&remote->changed);
        remote->flush_is_waiting = true;
        pthread_cond_wait(&remote->changed, &remote->lock);
    }
    uint64_t unsent =
        remote->unsent + (remote->ever_settled < goal ? goal - remote->ever_settled : 0);
    remote->unsent = 0;
    if (unsent)
        diag_add(diag, "error: %" PRIu64 " of the entries could not be uploaded: %s", unsent,
                 *remote->writing.fault ? remote->writing.fault
                                        : "they were refused, too large, or evicted first");
    pthread_mutex_unlock(&remote->lock);
    return unsent ? -EIO : 0;
}
