/* The clang that started us, as /proc shows it. It tells its tools nothing about itself, and gives
 * lld and the bundler only temporary names. */
#pragma once

#include "lib/args/driver_words.h"

struct driver {
    int pid;             /* 0 if no clang started us, by itself or through one script */
    const char *program; /* its real path, whatever link or wrapper it was started by */
    const char *library; /* the libLLVM that it has loaded, or NULL */
    bool is_grandparent; /* it ran a script, which ran us */
};

/* Looks only once. */
const struct driver *driver_find(struct arena *arena);

/* Returns the real path of whatever started us, or NULL. */
const char *driver_or_other_parent(struct arena *arena);

/* Empty if there is no driver. */
struct driver_line driver_command(struct arena *arena);

/* A number that all the tools of one run of the driver agree on; or 0. */
uint64_t driver_run_id(struct arena *arena);
