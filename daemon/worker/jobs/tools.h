/* The files that a job passes to other programs, and running them. Names are fixed and
 * relative, because the tools copy their command lines into their output. */
#pragma once

#include "daemon/worker/jobs/execution.h"
#include "lib/args/device_options.h"

int scratch_write(const char *name, struct bytes contents, struct diag *diag);
int scratch_write_pieces(const char *name, struct bytes_list pieces, struct diag *diag);

/* Maps the file, so it must not be written again. */
int scratch_read(const char *name, struct bytes *ret_contents, struct diag *diag);

/* What the tool prints becomes the job's messages. */
int tool_run(struct execution *execution, enum tool tool, struct words arguments);

/* Replaces PTX with its cubin. It is in ptxas.c. */
int ptxas_assemble(struct execution *execution, const struct codegen_options *options,
                   struct bytes *code);
