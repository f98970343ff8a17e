/* Does the work of a job, in a process of its own whose directory is empty and its own. */
#pragma once

#include "lib/plan/summary.h"
#include "lib/work/job.h"

struct execution {
    struct tool_paths tools;
    struct bytes parameters;
    struct bytes_list inputs;
    struct bytes_list outputs;
    struct side_files files;
    struct diag *diag;
};

/* The process ends with this status if its tool was killed, so that the job is tried again. */
enum { JOB_EXIT_TOOL_KILLED = 75 };

enum job_status job_execute(enum job_kind kind, struct execution *execution);

/* The kinds that need more than a few lines. They return -ENOTSUP for JOB_NOT_PURE, and -EAGAIN
 * for JOB_HINDERED. */
int execute_compile(struct execution *execution);
int execute_link(struct execution *execution);
int execute_wrap(struct execution *execution);

/* Summarises bitcode or a device object. */
int execution_summarise(struct bytes input, struct summary *ret_summary, struct diag *diag);

/* Reports parameters that the daemon should never have sent. */
int execution_refuse(struct execution *execution);
