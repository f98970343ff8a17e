/* Says what a job that failed was working on, since LLVM's own messages name no input file. */
#pragma once

#include "lib/plan/unit.h"

const char *suspects_in_unit(struct arena *arena, const struct program *program,
                             const struct unit *unit);

const char *suspects_in_program(struct arena *arena, const struct program *program);
