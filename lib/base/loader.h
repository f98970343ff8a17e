/* Asks the dynamic loader which libraries a program would load, as ldd does. */
#pragma once

#include "lib/base/text.h"

/* Gives real paths: none for a static program or a script. Returns false if one is missing. */
bool loader_list(struct arena *arena, const char *program, bool empty_environment,
                 struct words *ret_libraries);

/* Returns the one that is all of LLVM in one file, or NULL. */
const char *loader_find_llvm(struct words libraries);
