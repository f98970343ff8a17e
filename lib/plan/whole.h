/* A program that is not cut is compiled as one unit, which has whole modules in place of slices. */
#pragma once

#include "lib/plan/unit.h"

/* Gives that unit, or none if the program has no bitcode. It also exports `late_wanted`, which LTO
 * would drop, as nothing calls them until afterwards. */
struct units whole_program_units(struct arena *arena, const struct program *program,
                                 struct words late_wanted);
