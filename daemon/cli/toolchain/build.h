/* Compiles daemon/worker/llvm against a toolchain's LLVM. Its own clang does that, since no other
 * compiler is sure to be there, or to agree with that LLVM about C++. */
#pragma once

#include "daemon/cli/toolchain/compiler.h"

/* Puts the backend in the toolchain's `folder`, and sets its `static_digest`. */
int build_backend(const struct installation *installation, struct added_toolchain *toolchain,
                  const char *scratch, struct diag *diag);
