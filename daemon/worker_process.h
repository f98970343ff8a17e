/* The daemon's end of one worker process. Blocks. */
#pragma once

#include "daemon/toolchain.h"

#include <limits.h>
#include <sys/types.h>

struct worker_process {
    pid_t pid; /* 0 if it is not running */
    int fd;
    char directory[PATH_MAX];
    struct digest fingerprint; /* of the toolchain when it started */
};

/* Makes sure that it is running, and from the toolchain's present files. */
int worker_process_start(struct worker_process *worker, const struct toolchain *toolchain,
                         struct diag *diag);
void worker_process_stop(struct worker_process *worker);

int worker_process_send(struct worker_process *worker, const struct toolchain *toolchain,
                        const struct job *job);
int worker_process_receive(struct worker_process *worker, struct arena *arena,
                           struct job_result *ret_result);

/* Makes the worker kill its job and exit, and so ends a send or a receive in another thread. */
void worker_process_interrupt(const struct worker_process *worker);
