/* The programs that jobs run, other than LLVM. The shim finds them, and keys cover their contents.
 */
#pragma once

#include "lib/base/text.h"

enum tool {
    TOOL_PTXAS,
    TOOL_NVLINK,
    TOOL_FATBINARY,
    TOOL_SPIRV_LINK,
    TOOL_SPIRV_VAL,
    TOOL_SPIRV_OPT,
    TOOL_COUNT
};

#define TOOL_BIT(tool) (1U << (tool))

extern const struct tool_description {
    const char *name;
    bool is_nvidias;
} tool_table[TOOL_COUNT];

struct tool_paths {
    const char *paths[TOOL_COUNT];
};

/* Looks in PREFIX/bin, on PATH, and where CUDA is usually installed. `prefix` and the result may be
 * NULL. */
const char *tool_find(struct arena *arena, const char *prefix, const char *name);
