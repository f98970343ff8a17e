/* The remote's background thread: it uploads, and tries the remote again after a rest. The queue
 * holds only keys; the entries wait in the store.
 *
 * No entry may hold up the others, and servers do not agree on how to say that an entry is at
 * fault: some just hang up. So after any failure we write an empty entry. If that fails too, the
 * remote is at fault, and the whole queue waits. Otherwise an entry that was refused for good is
 * given up. If none was, the batch is sent again one by one, and an entry that fails alone is set
 * aside for a while. */
#include "cache/remote/state.h"
#include "lib/base/clock.h"
#include "lib/base/log.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { QUEUE_SIZE = 1 << 17, BATCH_ENTRIES = 64, BATCH_BYTES = 16 << 20 };
enum { PATIENCE_US = 5000000, IDLE_CONNECTION_US = 60000000 };

/* A file system shows nothing of a write until it has ended. */
enum { SLOWEST_BYTES_PER_US = 10 };

enum { SET_ASIDE_US = 60000000, MOST_FAILURES_OF_AN_ENTRY = 5 };

/* A remote that takes only empty entries needs a rest too. */
enum { MOST_FAILED_ALONE = 8 };

static struct upload *queue_at(struct remote *remote, size_t index) {
    return &remote->queue[(remote->queue_start + index) % QUEUE_SIZE];
}

/* Called with the lock held. */
static bool enqueue(struct remote *remote, struct upload upload) {
    if (!remote->queue || remote->queued == QUEUE_SIZE)
        return false;
    *queue_at(remote, remote->queued++) = upload;
    remote->ever_queued++;
    return true;
}

/* Called with the lock held. */
static void bring_back(struct remote *remote) {
    while (remote->aside_count && enqueue(remote, remote->aside[remote->aside_count - 1]))
        remote->aside_count--;
    remote->aside_until_us = clock_us(CLOCK_MONOTONIC) + SET_ASIDE_US;
}

void remote_share(struct remote *remote, const struct digest *key) {
    const struct settings *settings = remote->settings;
    if (!settings->remote || !settings->signing_key)
        return;
    pthread_mutex_lock(&remote->lock);
    if (!remote->queue)
        remote->queue = calloc(QUEUE_SIZE, sizeof *remote->queue);
    bool has_room = remote->has_uploader && enqueue(remote, (struct upload){*key});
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
    struct upload uploads[BATCH_ENTRIES];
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
        struct transfer transfer = {batch->uploads[i].key};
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

static size_t count_in(const struct batch *batch, enum transfer_state state) {
    size_t count = 0;
    for (size_t i = 0; i < batch->count; i++)
        count += batch->states[i] == state;
    return count;
}

/* Returns the entry's fault, if the batch failed and the remote is not to blame. */
static const char *blame_entry(struct remote *remote, struct batch *batch, const char *fault,
                               struct arena *arena) {
    if (!fault || !remote_try_writing(remote, PATIENCE_US, arena))
        return fault;
    for (size_t i = 0; i < batch->count; i++)
        if (batch->states[i] == TRANSFER_REFUSED)
            batch->states[i] = TRANSFER_PENDING;
    return NULL;
}

static void count_batch(struct remote *remote, const struct batch *batch) {
    struct counter tally[] = {{"remote.uploads", count_in(batch, TRANSFER_DONE)},
                              {"remote.uploaded_bytes"},
                              {"remote.failed_uploads", count_in(batch, TRANSFER_ABSENT) +
                                                            count_in(batch, TRANSFER_REFUSED)}};
    for (size_t i = 0; i < batch->count; i++)
        tally[1].value += batch->states[i] == TRANSFER_DONE ? batch->sizes[i] : 0;
    store_record(remote->store, (struct counters){tally, COUNT_OF(tally)}, (struct digests){0});
}

/* Called with the lock held. */
static void set_aside(struct remote *remote, struct upload upload) {
    if (!remote->aside_count)
        remote->aside_until_us = clock_us(CLOCK_MONOTONIC) + SET_ASIDE_US;
    remote->aside[remote->aside_count++] = upload;
    remote->ever_set_aside++;
}

/* Called with the lock held. What got no answer stays at the front of the queue, unless it has been
 * set aside. */
static void advance_queue(struct remote *remote, const struct batch *batch, bool is_set_aside) {
    size_t settled = batch->count;
    for (size_t i = batch->count; i-- > 0;)
        if (batch->states[i] == TRANSFER_PENDING && !is_set_aside)
            *queue_at(remote, --settled) = batch->uploads[i];
    remote->queue_start = (remote->queue_start + settled) % QUEUE_SIZE;
    remote->queued -= settled;
    remote->suspects -= remote->suspects ? settled : 0;
    remote->ever_settled += settled;
    remote->unsent += count_in(batch, TRANSFER_ABSENT) + count_in(batch, TRANSFER_REFUSED);
}

/* Called with the lock held. */
static void upload_some(struct remote *remote) {
    AUTO_ARENA struct arena arena = {0};
    bool is_alone = remote->suspects, has_room_aside = remote->aside_count < MOST_SET_ASIDE;
    size_t most = is_alone ? 1 : BATCH_ENTRIES;
    struct batch batch = {remote->queued < most ? remote->queued : most};
    for (size_t i = 0; i < batch.count; i++)
        batch.uploads[i] = *queue_at(remote, i);
    pthread_mutex_unlock(&remote->lock);

    const char *fault = upload(remote, &batch, &arena);
    const char *entry_fault = blame_entry(remote, &batch, fault, &arena);
    bool is_unexplained = entry_fault && !count_in(&batch, TRANSFER_REFUSED);
    bool failed_alone = is_unexplained && is_alone;
    bool is_set_aside =
        failed_alone && has_room_aside && ++batch.uploads[0].failures < MOST_FAILURES_OF_AN_ENTRY;
    if (failed_alone && !is_set_aside)
        batch.states[0] = TRANSFER_REFUSED;
    remote->failed_alone =
        count_in(&batch, TRANSFER_DONE) ? 0 : remote->failed_alone + failed_alone;
    if (entry_fault && !(failed_alone && remote->failed_alone >= MOST_FAILED_ALONE))
        fault = NULL;
    if (is_set_aside || count_in(&batch, TRANSFER_REFUSED))
        log_line(LOG_WARNING, "cannot upload an entry%s: %s", is_set_aside ? " for now" : "",
                 entry_fault);
    count_batch(remote, &batch);
    remote_note(remote, &remote->writing, fault);

    pthread_mutex_lock(&remote->lock);
    advance_queue(remote, &batch, is_set_aside);
    if (is_set_aside)
        set_aside(remote, batch.uploads[0]);
    if (is_unexplained && !is_alone)
        remote->suspects = count_in(&batch, TRANSFER_PENDING);
    else if (entry_fault)
        snprintf(remote->entry_fault, sizeof remote->entry_fault, "%s", entry_fault);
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
        uint64_t aside_us = remote->aside_count ? remote->aside_until_us : UINT64_MAX;
        uint64_t next_us = upload_us < retry_us ? upload_us : retry_us;
        next_us = aside_us < next_us ? aside_us : next_us;
        if (aside_us <= now_us) {
            bring_back(remote);
        } else if (upload_us <= now_us) {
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
    bring_back(remote);
    for (uint64_t attempts = remote->attempts; remote->queued && remote->attempts == attempts;)
        upload_some(remote);
    uint64_t left = remote->queued + remote->aside_count;
    pthread_mutex_unlock(&remote->lock);
    if (left)
        store_count(remote->store, "remote.failed_uploads", left);
    return NULL;
}

int remote_flush(struct remote *remote, struct diag *diag) {
    pthread_mutex_lock(&remote->lock);
    bring_back(remote);
    uint64_t goal = remote->ever_queued, attempts = remote->attempts;
    uint64_t set_aside_before = remote->ever_set_aside - remote->aside_count;
    while (remote->ever_settled < goal && remote->attempts == attempts) {
        if (!remote->flush_is_waiting)
            pthread_cond_broadcast(&remote->changed);
        remote->flush_is_waiting = true;
        pthread_cond_wait(&remote->changed, &remote->lock);
    }
    uint64_t unsent = remote->unsent + (remote->ever_set_aside - set_aside_before) +
                      (remote->ever_settled < goal ? goal - remote->ever_settled : 0);
    remote->unsent = 0;
    if (unsent)
        diag_add(diag, "error: %" PRIu64 " of the entries could not be uploaded: %s", unsent,
                 *remote->writing.fault ? remote->writing.fault
                 : *remote->entry_fault ? remote->entry_fault
                                        : "they were too large, or evicted first");
    *remote->entry_fault = 0;
    pthread_mutex_unlock(&remote->lock);
    return unsent ? -EIO : 0;
}
