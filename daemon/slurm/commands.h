/* Slurm's own programs, found on PATH. Every path and option is an argument, never shell text. */
#pragma once

#include "lib/config/settings.h"

/* Queues `tasks` runs of `program task FOLDER` as one array. */
int slurm_submit(const struct settings *settings, const char *program, const char *folder,
                 size_t tasks, uint64_t *ret_job_id, struct diag *diag);

/* Each is JOB or JOB_TASK. Those that have ended do no harm. */
void slurm_cancel(struct arena *arena, struct words ids);
