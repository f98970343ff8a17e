/* A CPU target's image is a shared library that depends on the host's libraries, which are in no
 * key. So it is linked here, every time, with the host's linker. */
#pragma once

#include "lib/args/command.h"
#include "lib/job/request.h"

/* Replaces the image's objects with their linked library. `libraries` are those that the host link
 * names by path. Only OUTCOME_FAILED means that the linker refused them. */
enum outcome cpu_image_link(const struct command *command, struct words libraries,
                            struct words linker_args, struct device_image *image,
                            struct diag *diag);
