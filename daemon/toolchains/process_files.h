/* Finds the files whose code a process is running, from /proc. */
#pragma once

#include "lib/base/text.h"

#include <sys/types.h>

/* Adds the real paths of its program, its libraries and the script that it interprets, unless they
 * are in `files` already. Returns false if one of them is a file that we cannot reach by its path,
 * as in another mount namespace. */
bool process_files_add(struct arena *arena, pid_t pid, struct words *files);

/* True if it has that argument, and interprets no script. */
bool process_is_program_given(struct arena *arena, pid_t pid, const char *word);

bool script_is_at(const char *path);
