#include "daemon/roster.h"

#include "lib/base/clock.h"

#include <stdlib.h>
#include <utlist.h>

enum { PATIENCE_US = 10000000 };

struct roster {
    pthread_mutex_t lock;
    pthread_cond_t shrunk;
    struct roster_entry *entries;
};

struct roster *roster_new(void) {
    struct roster *roster = heap_alloc(sizeof *roster);
    pthread_mutex_init(&roster->lock, NULL);
    pthread_cond_init(&roster->shrunk, NULL);
    return roster;
}

void roster_free(struct roster *roster) {
    free(roster);
}

void roster_enrol(struct roster *roster, struct roster_entry *entry) {
    entry->start_us = clock_us(CLOCK_MONOTONIC);
    pthread_mutex_lock(&roster->lock);
    DL_APPEND(roster->entries, entry);
    pthread_mutex_unlock(&roster->lock);
}

void roster_set_output(struct roster *roster, struct roster_entry *entry, const char *output) {
    pthread_mutex_lock(&roster->lock);
    entry->output = output;
    pthread_mutex_unlock(&roster->lock);
}

void roster_mark_ending(struct roster *roster, struct roster_entry *entry) {
    pthread_mutex_lock(&roster->lock);
    entry->is_ending = true;
    pthread_mutex_unlock(&roster->lock);
}

void roster_remove(struct roster *roster, struct roster_entry *entry) {
    pthread_mutex_lock(&roster->lock);
    DL_DELETE(roster->entries, entry);
    pthread_cond_broadcast(&roster->shrunk);
    pthread_mutex_unlock(&roster->lock);
}

static bool has_ending(const struct roster *roster, uid_t user) {
    for (const struct roster_entry *entry = roster->entries; entry; entry = entry->next)
        if (entry->is_ending && entry->user == user)
            return true;
    return false;
}

void roster_await_endings(struct roster *roster, uid_t user) {
    uint64_t deadline_us = clock_us(CLOCK_MONOTONIC) + PATIENCE_US;
    pthread_mutex_lock(&roster->lock);
    while (has_ending(roster, user) && clock_wait(&roster->shrunk, &roster->lock, deadline_us))
        continue;
    pthread_mutex_unlock(&roster->lock);
}

struct running_links roster_list(struct roster *roster, struct arena *arena) {
    struct running_links links = {0};
    pthread_mutex_lock(&roster->lock);
    uint64_t now_us = clock_us(CLOCK_MONOTONIC);
    for (const struct roster_entry *entry = roster->entries; entry; entry = entry->next)
        if (entry->output && !entry->is_ending)
            VEC_PUSH(arena, links,
                     (struct running_link){entry->user, text_clone(arena, entry->output),
                                           (now_us - entry->start_us) / 1000,
                                           pool_client_progress(entry->client)});
    pthread_mutex_unlock(&roster->lock);
    return links;
}
