/* The words that may reach LLVM, ptxas or a device linker. A job's key covers its words but not
 * the files that they name, so only those known to name no file and load no code are let through.
 * Whether the program may also be split under them is for llvm_options.h to say. */
#pragma once

#include "lib/targets/target.h"

/* Each returns the first word that is not known to be safe, or NULL. */
const char *passthrough_check_llvm(struct words words);
const char *passthrough_check_passes(const char *pipeline);
const char *passthrough_check_ptxas(struct words words);
const char *passthrough_check_linker(enum target_family family, struct words words);
