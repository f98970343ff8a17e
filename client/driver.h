/* The clang that started us, as /proc shows it. It tells its tools nothing about itself, and gives
 * lld and the bundler only temporary names. */
#pragma once

#include "lib/args/driver_words.h"

/* Returns its real path, or NULL if we were started by something else. */
const char *driver_program(struct arena *arena);

/* Empty if there is no such driver. */
struct driver_line driver_command(struct arena *arena);

/* A number that all the tools of one run of the driver agree on; or 0. */
uint64_t driver_run_id(struct arena *arena);
