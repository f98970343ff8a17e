/* Holds what was compiled against what was planned.
 *
 * The planner sees only the references in the bitcode, but passes and back ends add calls of their
 * own: a 128-bit atomic becomes __atomic_fetch_add_16. Such a late call may need an archive member
 * that nothing else does. And if it leaves its unit, the linker joins it up without complaint,
 * although on AMDGPU the kernel has then been given too few registers for its callee.
 *
 * So we look at what each object leaves undefined. What that teaches goes into the next plan. */
#pragma once

#include "lib/plan/unit.h"

struct late_references {
    struct words wanted; /* they pull archive members */
    struct late_calls calls;
    struct symbol_list unmasked_roots; /* of the units whose debug information must stay real */
    struct symbol_list unused;         /* variables that no unit need define */
    const char *pointer_veto;   /* why code that uses function addresses must stay together */
    const char *unsplit_reason; /* set if no plan can provide for one of them */
};

/* Returns true, having added to `late`, if a unit's object refers to a definition in the program
 * that the plan did not give it. `undefined` has real names. */
bool late_check_unit(struct arena *arena, const struct program *program, const struct unit *unit,
                     struct words undefined, struct late_references *late);

/* The optimiser may find out where a pointer leads, and call that function directly. Stock could
 * then inline it, so with `may_copy` the next plan gives the unit a copy. `callees` has real names.
 */
bool late_check_direct_calls(struct arena *arena, const struct program *program,
                             const struct unit *unit, const struct map *addressed,
                             struct words callees, bool may_copy, struct late_references *late);

/* Returns true, having added to `late`, if some of `undefined` pull members of `candidates` that
 * change the program. */
bool late_check_members(struct arena *arena, const struct program *program,
                        struct modules candidates, struct words undefined,
                        struct late_references *late);

/* Stock drops a vtable once every call through it is resolved. A data unit would keep it, and
 * nvlink would give its functions' registers and shared memory to unrelated kernels that call
 * through pointers. Returns true, having added to `late`, if there is such a table.
 *
 * `variables` maps the real names of the variables that units share to their nodes, and
 * `undefined` has the real names that units with code refer to. */
bool late_check_tables(struct arena *arena, const struct program *program, struct units units,
                       const struct map *variables, struct words undefined,
                       struct late_references *late);
