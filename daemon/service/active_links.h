/* A daemon's links in progress. Safe in any thread; only active_links_await_endings blocks. */
#pragma once

#include "daemon/pool/pool.h"

struct active_links;

/* Its owner fills in the first fields, and keeps what they point to alive while it is enrolled. */
struct active_link {
    uid_t user;
    struct pool_client *client;

    const char *output; /* while its device link is under way */
    uint64_t start_us;
    bool is_ending; /* its shim has gone, and its record is not stored yet */
    struct active_link *prev, *next;
};

struct active_links *active_links_new(void);
void active_links_free(struct active_links *all);

void active_links_add(struct active_links *all, struct active_link *entry);
void active_links_set_output(struct active_links *all, struct active_link *entry,
                             const char *output);
void active_links_mark_ending(struct active_links *all, struct active_link *entry);
void active_links_remove(struct active_links *all, struct active_link *entry);

/* Waits, though not for long, until the links of that user's that have ended are all removed. */
void active_links_await_endings(struct active_links *all, uid_t user);

struct running_link {
    uid_t user;
    const char *output;
    uint64_t elapsed_ms;
    struct progress progress;
};

struct running_links VEC_OF(struct running_link);

struct running_links active_links_list(struct active_links *all, struct arena *arena);
