/* The programs that jobs run, other than LLVM. The shim finds them, and keys cover their contents.
 */
#pragma once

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

struct tool_paths {
    const char *paths[TOOL_COUNT];
};
