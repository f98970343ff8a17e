/* The device link, as a library that knows no sockets and no store. It does its work by handing
 * jobs to a runner and waiting for them, so it needs a thread to itself.
 *
 * Start reading at pipeline.c, which lists the steps. Results are in the diag's arena. */
#pragma once

#include "lib/pipeline/link_state.h"

/* Links all the images at once. Their triples must be supported. */
enum outcome pipeline_link(const struct pipeline *pipeline, struct image_requests requests,
                           struct wrap_options *options, struct link_result *ret_result,
                           struct diag *diag);

/* The last step alone, for images that the shim has linked or was given. Each has one part. */
enum outcome pipeline_wrap(const struct pipeline *pipeline, const struct wrap_options *options,
                           struct device_images images, struct link_result *ret_result,
                           struct diag *diag);

/* Gives, as the result's objects, the containers that are embedded in each host bitcode module.
 * `names` are for messages. */
enum outcome pipeline_extract(const struct pipeline *pipeline, struct bytes_list modules,
                              struct words names, struct link_result *ret_result,
                              struct diag *diag);

struct toolchain_link {
    const char *triple;
    const char *arch;
    uint32_t tools; /* the linker, and those that it runs */
    struct words words;
    struct bytes_list inputs;
    const char *reason; /* why it is not split */
};

/* Gives one image. */
enum outcome pipeline_toolchain_link(const struct pipeline *pipeline,
                                     const struct toolchain_link *link,
                                     struct link_result *ret_result, struct diag *diag);
