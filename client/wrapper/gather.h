/* Collects the link's device code, and sorts it into images. */
#pragma once

#include "client/shim.h"

int gather_device_code(struct shim *shim, struct image_groups *ret_groups);

/* Replaces any host bitcode among `images` with the containers in it, which takes LLVM. */
int gather_from_host_bitcode(struct shim *shim, struct found_inputs *images);

/* Reads the file of an option whose value is PREFIX=PATH. */
int gather_named_file(struct shim *shim, const char *option, const char *value,
                      const char **ret_prefix, struct found_input *ret_image);
