/* Gets a JOB_LINK's objects ready for the linker: it restores their real names, merges AMDGPU's
 * metadata notes, and writes them out. */
#pragma once

#include "daemon/worker/jobs/execution.h"
#include "lib/images/usage.h"
#include "lib/targets/target.h"

/* Gives the linker's words for them and, for AMDGPU, what the kernels use. A CPU target's objects
 * become the job's outputs instead, for the shim to link. */
int objects_prepare(struct execution *execution, const struct link_parameters *parameters,
                    enum target_family family, struct words *ret_words, struct usage *ret_usage);
