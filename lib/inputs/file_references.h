/* Finds, with no LLVM to read it, whether a linker's input could have the linker read another file.
 * No key would cover that file. */
#pragma once

#include "lib/base/bytes.h"

/* It errs towards true. */
bool input_may_name_files(struct bytes input);
