/* The shim as lld. HIP's old driver, the default up to clang 22, runs no wrapper. It runs lld once
 * for each architecture, and packs and registers the images itself. So here we link one image. Any
 * use of lld that is not a link of AMDGPU bitcode goes straight to the real one. */
#pragma once

#include "client/shim.h"

/* Not ld.lld, which is what -fuse-ld=lld asks for: the host link never comes here. */
#define LLD_NAME "lld"

/* Returns 0 or an error, unless it execs. */
int lld_run(struct shim *shim);
