/* The daemon's end of one worker process. Blocks. */
#pragma once

#include "daemon/toolchains/toolchain.h"

#include <limits.h>

struct worker_process {
    pid_t pid; /* 0 if it is not running */
    int fd;
    char directory[PATH_MAX];
    struct digest stamp; /* of its files when it started */
    bool prefers_tmpdir; /* to /tmp. Not at first: TMPDIR may go away with the build that set it */
};

/* Makes sure that it is running, and from the toolchain's present files. */
int worker_process_start(struct worker_process *worker, const struct toolchain *toolchain,
                         struct diag *diag);

/* Returns its wait status, or 0 if it was not running. */
int worker_process_stop(struct worker_process *worker);

/* Returns a job as a worker is sent it. It borrows from the job. */
struct job_request worker_process_request(const struct toolchain *toolchain, const struct job *job);

/* These return -ETIMEDOUT if the worker and its job are idle for `patience_s`, unless that is 0. */
int worker_process_send(struct worker_process *worker, const struct toolchain *toolchain,
                        const struct job *job, uint64_t patience_s);
int worker_process_receive(struct worker_process *worker, struct arena *arena, uint64_t patience_s,
                           struct job_result *ret_result);

/* Ends a send or a receive in another thread. The worker is of no further use. */
void worker_process_interrupt(const struct worker_process *worker);
