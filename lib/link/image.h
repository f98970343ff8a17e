/* Links one device image. */
#pragma once

#include "lib/link/linker.h"

struct linked_image {
    struct device_image image;
    struct blobs parts; /* the image's, with their digests */
    struct side_files files;
    struct image_account account;
    uint32_t units;
    uint64_t work_ms;
    bool was_split;
    bool was_retried;
    bool was_replanned;

    /* Its result is not for another link with the same key: its messages name files, or what made
     * its units fail may pass. */
    bool is_particular;

    struct words retry_cause; /* the split link's messages */
    const char *suspects;     /* and what its failed job was working on, or NULL */
};

/* `inputs` are the request's, identified. */
int image_link(const struct linker *linker, struct image_request *request, struct blobs inputs,
               struct linked_image *ret_image, struct diag *diag);

/* Adds all that an image depends on to a JOB_SHORTCUT, whose parameters `codec` is writing. */
void image_describe(struct codec *codec, const struct linker *linker, struct image_request *request,
                    struct blobs inputs, struct job *shortcut);

/* A shortcut's only side files are its images' usage, so a link that wants others takes none. */
bool image_wants_files(const struct image_request *request);

/* What follows the output's name in that of the image's own file. */
const char *image_file_name(struct arena *arena, const char *triple, const char *arch);
