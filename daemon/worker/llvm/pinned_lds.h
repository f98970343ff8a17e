/* Gives AMDGPU's pinned LDS variables the addresses that other units expect: see plan/pinning.h.
 *
 * LLVM's pass lays out each kernel's LDS from address 0, and leaves constants alone. So we hide the
 * pinned variables from it as constants, and afterwards move the LDS of each kernel that calls out
 * of the unit up, to make room for them:
 *
 *     a kernel that calls out    | pinned variables | its own | dynamic LDS
 *     any other kernel           | its own | dynamic LDS */
#pragma once

#include "daemon/worker/llvm/bridge.h"

/* Call it before optimising, which must then leave out the pass that lowers LDS. */
void pinned_lds_guard(LLVMModuleRef module, const struct call_parameters *calls);

/* Call it after optimising. It runs `lowering`, which is that pass. */
void pinned_lds_lay_out(LLVMModuleRef module, const struct call_parameters *calls,
                        const struct bridge_lto *lto, struct bridge_passes lowering);

/* True if that has kept the unit's `pinned_bytes` free in the kernel. */
bool pinned_lds_has_room(LLVMValueRef kernel);
