/* Runs NVIDIA's assembler. */
#pragma once

#include "daemon/worker/jobs/execute.h"
#include "lib/args/device_options.h"

/* Replaces PTX with its cubin. */
int ptxas_assemble(struct execution *execution, const struct codegen_options *options,
                   struct bytes *code);
