/* Does the work of a job, in a process of its own whose directory is empty and its own. */
#pragma once

#include "lib/job/job.h"
#include "lib/plan/summary.h"

struct execution {
    struct tool_paths tools;
    struct bytes parameters;
    struct blobs inputs;
    struct blobs outputs;
    struct side_files files;
    struct diag *diag;
    enum outcome failure; /* what an error means: OUTCOME_FAILED, unless its finder knows better */
};

/* The process ends with this status if its tool was killed, so that the job is tried again. */
enum { JOB_EXIT_TOOL_KILLED = 75 };

enum outcome job_execute(enum job_kind kind, struct execution *execution);

/* The kinds that need more than a few lines. */
int execute_compile(struct execution *execution);
int execute_link(struct execution *execution);
int execute_mask(struct execution *execution);
int execute_restore(struct execution *execution);
int execute_own_link(struct execution *execution);
int execute_wrap(struct execution *execution);

/* A large output is moved to a file. */
void execution_add_output(struct execution *execution, struct bytes output);

/* Summarises bitcode or a device object. */
int execution_summarise(struct bytes input, struct summary *ret_summary, struct diag *diag);

/* Adds the side file that lists what the outputs leave undefined. */
int execution_list_undefined(struct execution *execution);

/* Reports parameters that the daemon should never have sent. */
int execution_refuse(struct execution *execution);
