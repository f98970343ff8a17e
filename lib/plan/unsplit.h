/* What keeps a program from being cut into units. */
#pragma once

#include "lib/resolve/program.h"

/* Says why the program has to be compiled as one module, or returns NULL. */
const char *unsplit_reason_of(struct arena *arena, const struct program *program,
                              const struct codegen_options *options);
