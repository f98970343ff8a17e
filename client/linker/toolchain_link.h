/* For a toolchain with no worker: has the daemon run its own linker, and cache the whole image. */
#pragma once

#include "client/shim.h"

/* The shim's scan must have the line's inputs. `reason` says why it is not split. */
int toolchain_link(struct shim *shim, const char *linker, const struct device_line *line,
                   const char *reason, struct link_result *ret_result);
