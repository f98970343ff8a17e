/* Writes the files that a link leaves beside its output. */
#pragma once

#include "client/shim.h"

/* Has the image's map and optimisation record written where its linker was told to. */
void shim_add_destinations(struct shim *shim, const struct device_line *line);

int shim_write_side_files(struct shim *shim, struct side_files files);
int shim_write_file(struct shim *shim, const char *path, struct bytes contents);

/* As a failed linker does, so that no build mistakes an old output for this one's. */
void shim_remove_output(const char *path);
