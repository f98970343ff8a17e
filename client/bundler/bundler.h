/* The shim as clang-offload-bundler. HIP's old driver runs that twice for each object of a link,
 * and just loading its libLLVM so often would take far longer than a cached link. So we unbundle
 * objects and archives ourselves, to the same bytes, and exec the real tool for anything else. */
#pragma once

#include "client/shim.h"

#define BUNDLER_NAME "clang-offload-bundler"

/* Returns 0 or an error, unless it execs. */
int bundler_run(struct shim *shim);
