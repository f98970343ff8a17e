/* lld's inputs, and the names that the user knows them by. */
#pragma once

#include "client/shim.h"

/* Reads them into the shim's scan. Refuses the link if it cannot, since lld may yet. */
int lld_inputs_scan(struct shim *shim, const struct linker_line *line);

bool lld_inputs_have_bitcode(const struct scan *scan);

/* Gives the scan's inputs to the image, or refuses the link for one that is not AMDGPU code. */
int lld_inputs_add(struct shim *shim, struct image_request *image);

/* Returns the output of the driver's whole command, or else lld's own. */
const char *lld_output_for_user(const struct shim *shim, struct driver_line driver,
                                const char *lld_output);
