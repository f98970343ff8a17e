/* Links one device image. */
#pragma once

#include "lib/link/linker.h"

struct linked_image {
    struct device_image image;
    struct blobs parts; /* the image's, with their digests */
    uint32_t units;
    bool was_split;
    bool was_retried;
    struct words retry_cause; /* the split link's messages */
};

/* `inputs` are the request's, identified. */
int image_link(const struct linker *linker, struct image_request *request, struct blobs inputs,
               struct linked_image *ret_image, struct diag *diag);

/* Adds all that an image depends on to a JOB_SHORTCUT, whose parameters `codec` is writing. */
void image_describe(struct codec *codec, const struct linker *linker, struct image_request *request,
                    struct blobs inputs, struct job *shortcut);
