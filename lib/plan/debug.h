/* Where debug information goes that belongs to no kernel.
 *
 * A module's types, constants, enumerations and imports are its *declarations*. Units with code
 * only name the types, and a debugger finds all of it in a unit that has nothing else. */
#pragma once

#include "lib/job/slice.h"
#include "lib/plan/unit.h"

/* Adds those units. `is_live` says of each node whether some unit has it. */
void debug_add_units(struct arena *arena, const struct program *program, const bool *is_live,
                     struct units *units);

/* Two files may each have a constant of one name. A debugger tells which is meant by the compile
 * unit that it has stopped in, so such *namesakes* stay with the code. Returns each module's. */
struct name_hashes *debug_find_namesakes(struct arena *arena, const struct program *program);
