/* A file in memory that nobody can change any more. Processes hand each other its descriptor
 * instead of its contents, and each maps it, so only those that read it pay for it. */
#pragma once

#include "lib/base/bytes.h"

struct sealed_file {
    int fd;             /* -1 if this process had too many open, and kept only the mapping */
    struct bytes bytes; /* the mapping */
};

struct sealed_files VEC_OF(const struct sealed_file *);

/* Returns a descriptor to write the contents to, or -1 if no file of that size can be had. */
int sealed_file_begin(size_t size);

/* These take the descriptor over, and the file lasts as long as the arena. The first seals it. The
 * second is for one from another process. They return NULL unless it is sealed and not empty. */
const struct sealed_file *sealed_file_finish(struct arena *arena, int fd);
const struct sealed_file *sealed_file_adopt(struct arena *arena, int fd);

/* Takes a part that has been read out of this process's memory. It can still be read again. */
void sealed_file_drop_pages(const struct sealed_file *file, size_t start, size_t end);
