/* Finds the device images in what a link wrote: a program, a library, a relocatable object or a
 * bare fat binary. Nothing in the file is trusted. */
#pragma once

#include "lib/base/text.h"

struct packed_image {
    const char *language; /* OpenMP, HIP or CUDA */
    const char *triple;
    const char *arch;   /* or "" */
    struct bytes bytes; /* still compressed, if not with zstd */
};

struct packed_images VEC_OF(struct packed_image);

/* Returns NULL, or what is wrong with the file. The images are copies, in the file's order. */
const char *output_find_images(struct arena *arena, struct bytes file,
                               struct packed_images *ret_images);
