/* A program that is not cut is compiled as one unit, which has whole modules in place of slices. */
#pragma once

#include "lib/plan/unit.h"

/* Says why the program cannot be cut, or returns NULL. */
const char *whole_program_reason(struct arena *arena, const struct program *program,
                                 const struct codegen_options *options);

/* Gives that unit, or none if the program has no bitcode. It also exports `late_wanted`, which LTO
 * would drop, as nothing calls them until afterwards. */
struct units whole_program_units(struct arena *arena, const struct program *program,
                                 struct words late_wanted);
