/* What a daemon and its tasks pass through a folder of the shared directory.
 *
 *   N.batch           task N's units
 *   task.sh           the job's script
 *   results/KEY       a unit's result, as in cache/entry.h
 *   results/error-N   why task N gave up
 *
 * The folder lasts for one link and both ends are the same build, so its formats are not stored
 * ones. */
#pragma once

#include "daemon/toolchains/toolchain.h"

#define RESULT_ERROR_PREFIX "error-"

struct batch {
    struct toolchain_request toolchain;
    bool is_confined;
    struct jobs jobs; /* JOB_COMPILE, each with the key that the daemon has for it */
};

/* Units have many inputs in common, which are written once. */
struct bytes batch_encode(struct arena *arena, struct batch *batch);

/* Computes the inputs' digests anew. */
int batch_decode(struct arena *arena, struct bytes encoded, struct batch *ret_batch);

/* Returns -EPERM for a file that is another user's, since what it says will be run or signed. */
int batch_read_file(struct arena *arena, const char *path, struct bytes *ret_contents);
