/* The shim as a device linker, which links one image. Whoever runs it packs and registers that.
 *
 * HIP's old driver, the default up to clang 22, runs it as lld. The inner clang of a stock wrapper
 * that we have started runs it as ld.lld or clang-nvlink-wrapper. Only that clang is shown those
 * names, so a host link with -fuse-ld=lld never comes here. Any use that is not a link of GPU
 * bitcode goes straight to the real tool. */
#pragma once

#include "client/shim.h"

/* `name` is the one that we were run by. Returns 0 or an error, unless it execs. */
int linker_run(struct shim *shim, const char *name);
