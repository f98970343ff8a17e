/* A tool that is a script stays the same when the program behind it is upgraded, but what it prints
 * for --version does not. */
#pragma once

#include "lib/base/arena.h"

#include <stdbool.h>

bool script_is_at(const char *path);

/* Returns "" if the tool is no script, and NULL if it fails or does not answer. Blocks. */
const char *script_version(struct arena *arena, const char *path);
