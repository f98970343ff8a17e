/* The programs that jobs run, other than a worker's LLVM. The shim finds them, and keys cover their
 * contents. */
#pragma once

#include "lib/base/text.h"

enum tool {
    TOOL_PTXAS,
    TOOL_NVLINK,
    TOOL_FATBINARY,
    TOOL_SPIRV_LINK,
    TOOL_SPIRV_VAL,
    TOOL_SPIRV_OPT,
    TOOL_LLD, /* these two are a toolchain's own device linkers */
    TOOL_NVLINK_WRAPPER,
    TOOL_COUNT
};

#define TOOL_BIT(tool) (1U << (tool))

extern const struct tool_description {
    const char *name;
    bool is_nvidias;
    bool is_linker; /* most of it may be in its libraries, so keys cover those too */
} tool_table[TOOL_COUNT];

struct tool_paths {
    const char *paths[TOOL_COUNT];
};

/* Looks in PREFIX/bin, on PATH, and where CUDA is usually installed. `prefix` and the result may be
 * NULL. */
const char *tool_find(struct arena *arena, const char *prefix, const char *name);

/* A toolchain's own linker for AMDGPU or NVPTX, and what that runs. */
static inline uint32_t tool_bits_of_toolchain_linker(bool is_for_nvptx) {
    return is_for_nvptx
               ? TOOL_BIT(TOOL_NVLINK_WRAPPER) | TOOL_BIT(TOOL_PTXAS) | TOOL_BIT(TOOL_NVLINK)
               : TOOL_BIT(TOOL_LLD);
}

/* lld's other name, under which it must be told what kind of linker to be. */
#define GENERIC_LLD "lld"

/* Returns the tool that a file of that name is, or TOOL_COUNT. */
enum tool tool_named(const char *path);
bool tool_is_linker(const char *path);
struct words tool_names(struct arena *arena);

/* Returns the command that runs the tool at `path` with these arguments. */
struct words tool_command(struct arena *arena, const char *path, struct words arguments);

/* Returns the command that has it print its version, and succeed. */
struct words tool_version_command(struct arena *arena, const char *path);
