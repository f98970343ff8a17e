/* Tells cheaply whether files have been touched, from their inodes, sizes and timestamps. */
#pragma once

#include "cache/digest.h"

#include <sys/stat.h>

const char *file_stamp(struct arena *arena, const struct stat *status);

/* One digest for the stamps of all of the files, and for `text`. */
struct digest file_stamp_all(struct arena *arena, struct words paths, const char *text);

/* False if the file could change again within the tick of its timestamps, and keep its stamp. */
bool file_stamp_has_settled(const struct stat *status);
