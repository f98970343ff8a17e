/* The links that a daemon has in hand. Safe in any thread; only roster_await_endings blocks. */
#pragma once

#include "daemon/pool.h"

struct roster;

/* Its owner fills in the first fields, and keeps what they point to alive while it is enrolled. */
struct roster_entry {
    uid_t user;
    struct pool_client *client;

    const char *output; /* while its device link is under way */
    uint64_t start_us;
    bool is_ending; /* its shim has gone, and its story is not stored yet */
    struct roster_entry *prev, *next;
};

struct roster *roster_new(void);
void roster_free(struct roster *roster);

void roster_enrol(struct roster *roster, struct roster_entry *entry);
void roster_set_output(struct roster *roster, struct roster_entry *entry, const char *output);
void roster_mark_ending(struct roster *roster, struct roster_entry *entry);
void roster_remove(struct roster *roster, struct roster_entry *entry);

/* Waits, though not for long, until the links of that user's that have ended are all removed. */
void roster_await_endings(struct roster *roster, uid_t user);

struct running_link {
    uid_t user;
    const char *output;
    uint64_t elapsed_ms;
    struct progress progress;
};

struct running_links {
    VEC_FIELDS(struct running_link);
};

struct running_links roster_list(struct roster *roster, struct arena *arena);
