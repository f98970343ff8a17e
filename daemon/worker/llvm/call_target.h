/* Could the whole program tell where a call through a pointer leads, although a unit cannot?
 *
 * It matters on a GPU. If stock finds the callee, the kernel gets a stack of the right size, and
 * the program has no reason to ask the runtime for more than the default. Take:
 *
 *     static Fn hook;
 *     __global__ void install() { hook = big; }
 *     __global__ void use() { hook(); }
 *
 * Stock sees the only store to `hook`, and calls `big`. The unit of `use` sees only the load.
 *
 * So we follow the pointer back to where it comes from. A kernel's argument, a volatile load or a
 * variable that the host can write tells stock no more than it tells us. Anything else might. */
#pragma once

#include <llvm-c/Types.h>

#include <stdbool.h>

/* `has_kernels` is about the call's unit. */
bool call_target_is_in_doubt(LLVMValueRef call, bool has_kernels);

/* True for a variable that other units use too, and whose value stock might know. A branch on it
 * could choose the pointer, or decide whether the call is made at all. */
bool call_target_may_hang_on(LLVMValueRef variable, bool is_pinned);
