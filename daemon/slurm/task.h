/* One task of a job array, on a node of the cluster. */
#pragma once

#include "lib/base/diag.h"
#include "lib/config/installation.h"

/* Compiles its batch in `folder`, on as many CPUs as Slurm gave it. */
int task_run(const char *folder, const struct installation *installation, struct diag *diag);
