/* The device link, as a library that knows no sockets and no cache. It does its work by handing
 * jobs to a runner and waiting for them, so it needs a thread to itself.
 *
 * Functions return -ECANCELED or -ESTALE if the runner does, and -ENOTSUP for an input that only
 * the stock wrapper can take. Results are in the diag's arena. */
#pragma once

#include "lib/config/settings.h"
#include "lib/link/account.h"

struct linker {
    struct runner *runner;
    const struct llvm_version *version;
    enum split_mode split;
    bool cpu_units_failed;           /* the shim could not link a CPU image from units */
    struct image_accounts *accounts; /* link_program adds to these */
};

/* Links all the images at once. Their triples must be supported. */
int link_program(const struct linker *linker, struct image_requests requests,
                 struct wrap_options *options, struct link_result *ret_result, struct diag *diag);

/* Builds each language's fat binary and registration object. Every image has one part. */
int link_wrap(const struct linker *linker, const struct wrap_options *options,
              struct device_images images, struct link_result *ret_result, struct diag *diag);

/* Gives, as the result's objects, the containers that are embedded in each host bitcode module.
 * `names` are for messages. */
int link_extract(const struct linker *linker, struct bytes_list modules, struct words names,
                 struct link_result *ret_result, struct diag *diag);
