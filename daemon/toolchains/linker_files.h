/* Finds the files that decide what a toolchain's own linker does. */
#pragma once

#include "lib/base/text.h"

/* Gives the libraries that it loads; or for a script, the files that it names, and theirs. Returns
 * NULL, or why we cannot tell, as the rest of a sentence about the linker. */
const char *linker_files(struct arena *arena, const char *linker, struct words *ret_files);
