/* The device link, as a library that knows no sockets and no cache. It does its work by handing
 * jobs to a runner, and waits for them, so it needs a thread to itself.
 *
 * Functions return -ECANCELED if the runner gave up, and -ENOTSUP for an input that only the stock
 * wrapper can take. Results are in the diag's arena. */
#pragma once

#include "lib/config/settings.h"
#include "lib/link/job.h"
#include "lib/link/request.h"
#include "lib/targets/version.h"

struct linker {
    struct runner *runner;
    const struct llvm_version *version;
    enum split_mode split;
};

struct linked_image {
    struct device_image image;
    struct blobs parts; /* the image's, with their digests */
    uint32_t units;
    bool was_split;
    bool was_retried;         /* the split link failed, and this is the unsplit one */
    struct words retry_cause; /* the split link's messages */
};

struct linked_images {
    VEC_FIELDS(struct linked_image);
};

/* `inputs` are the request's, identified. The triple must be supported. */
int link_image(const struct linker *linker, struct image_request *request, struct blobs inputs,
               struct linked_image *ret_image, struct diag *diag);

/* Builds each language's fat binary and registration object. Every image has one part. */
int link_wrap(const struct linker *linker, const struct wrap_options *options,
              struct linked_images images, struct blobs *ret_objects, struct diag *diag);

/* Adds the parameters and inputs of an image to those of a JOB_SHORTCUT. */
void link_describe_image(struct codec *codec, struct image_request *request, struct blobs inputs,
                         struct job *shortcut);
