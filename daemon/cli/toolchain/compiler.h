/* What a compiler really is, behind any link, launcher or script. */
#pragma once

#include "daemon/cli/commands.h"
#include "lib/config/added.h"
#include "lib/targets/tool.h"

/* `name` is a path, or a program on PATH. Sets `clang`, `llvm_file`, `description` and `major`. */
int compiler_identify(const struct installation *installation, const char *name,
                      struct added_toolchain *ret_toolchain, struct diag *diag);

const char *compiler_prefix(struct arena *arena, const struct added_toolchain *toolchain);

/* Returns the path of one of its tools, which may not exist. */
const char *compiler_tool(struct arena *arena, const struct added_toolchain *toolchain,
                          const char *name);

/* Returns the name of the folder that its worker has, or would have. */
const char *compiler_folder_name(struct arena *arena, const struct added_toolchain *toolchain);

/* Runs a program, and gives what it printed, less the last line end. The error quotes that. */
int compiler_run(struct words command, const char **ret_output, struct diag *diag);
