/* Settles what each kernel needs, once its units are compiled.
 *
 * LLVM works out an AMDGPU kernel's registers and stack from the functions in its own object. For a
 * call that it cannot follow, it guesses. So for a kernel with such a call we add up the functions'
 * own reports (totals.h), and the link writes the result over LLVM's. A caller's key then holds
 * nothing about its callees' bodies, and all units can be compiled at once. For NVPTX nvlink does
 * the adding, and the link only checks it.
 *
 * A call through a pointer may lead to any function whose address is still taken, or is exported.
 * It leaves the stack's size to the runtime, as under stock. But where stock might resolve the
 * call, the program has no reason to ask the runtime for more. Such a kernel gets enough for any
 * chain of functions that it might call. */
#pragma once

#include "lib/plan/late.h"

/* Adds a finding if a kernel cannot be given what it needs, or would get much more. */
struct image_needs settle_kernels(struct arena *arena, const struct compiled_plan *compiled,
                                  struct findings *findings);

/* Adds the finding for a kernel that would be wrong as it was planned. Its callees stay with it the
 * first time, and no function is cut the second. If it has no cut callee, the program stays whole.
 */
void settle_retreat(const struct plan *plan, const char *kernel, const char *reason,
                    struct findings *findings);
