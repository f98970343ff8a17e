/* Confines a job that parses anyone's bitcode. Landlock leaves it the system's libraries, its tools
 * and its own folder; seccomp leaves it no way to reach a socket or another process. */
#pragma once

#include "lib/base/diag.h"

/* Compiles the system call filter, once for all of a worker's jobs. */
int confine_prepare(struct diag *diag);

/* For good, and for whatever this process starts. It may write only in the current directory. */
int confine_process(struct words tools, struct diag *diag);
