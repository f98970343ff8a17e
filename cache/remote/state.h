/* What remote.c, which reads, shares with uploader.c, which works in the background. */
#pragma once

#include "cache/remote/envelope.h"
#include "cache/remote/exchange.h"
#include "cache/remote/remote.h"

struct health {
    char fault[512]; /* empty if all is well */
    uint64_t retry_at_us;
    uint32_t failures; /* in a row */
};

struct remote {
    struct store *store;
    _Atomic(const struct settings *) settings;
    pthread_t uploader;
    bool has_uploader;

    pthread_mutex_t lock; /* for the rest, and for allowances */
    pthread_cond_t changed;
    struct health reading, writing;
    struct digest *queue; /* a ring */
    size_t queue_start, queued;
    uint64_t ever_queued, ever_settled;
    uint64_t unsent;       /* given up since the last flush */
    uint64_t attempts;     /* that failed */
    bool flush_is_waiting; /* so the next batch goes even during a rest */
    bool is_stopping;
};

/* Takes the lock. With no `fault`, all is well again. */
void remote_note(struct remote *remote, struct health *health, const char *fault);

/* Returns a new exchange, or NULL with the cause in `ret_fault`. */
struct exchange *remote_prepare(const struct settings *settings, bool is_upload,
                                struct keyring *ret_keyring, const char **ret_fault,
                                struct arena *arena);

/* Runs an exchange to its end and frees it. Returns its fault, or NULL. Fills in `states`, if
 * given.
 */
const char *remote_complete(struct exchange *exchange, uint64_t patience_us,
                            enum transfer_state *states, struct arena *arena);

/* Asks for an entry that no job has. Returns the fault, or NULL. */
const char *remote_try_reading(struct remote *remote, struct arena *arena);

void *remote_run_uploader(void *argument);
