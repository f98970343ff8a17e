#include "lib/targets/tool.h"

#include "lib/base/file.h"

const struct tool_description tool_table[TOOL_COUNT] = {
    [TOOL_PTXAS] = {"ptxas", true},
    [TOOL_NVLINK] = {"nvlink", true},
    [TOOL_FATBINARY] = {"fatbinary", true},
    [TOOL_SPIRV_LINK] = {"spirv-link"},
    [TOOL_SPIRV_VAL] = {"spirv-val"},
    [TOOL_SPIRV_OPT] = {"spirv-opt"},
    [TOOL_LLD] = {"ld.lld", .is_linker = true},
    [TOOL_NVLINK_WRAPPER] = {"clang-nvlink-wrapper", .is_linker = true},
};

const char *tool_find(struct arena *arena, const char *prefix, const char *name) {
    struct words candidates = {0};
    if (prefix)
        WORDS_ADD(arena, candidates, text_format(arena, "%s/bin/%s", prefix, name));
    if (!prefix || !file_is_executable(candidates.items[0]))
        words_append(arena, &candidates, path_find_programs(arena, name));
    WORDS_ADD(arena, candidates, text_format(arena, "/usr/local/cuda/bin/%s", name),
              text_format(arena, "/usr/lib/cuda/bin/%s", name));
    VEC_EACH (candidate, candidates)
        if (file_is_executable(*candidate))
            return path_absolute(arena, *candidate);
    return NULL;
}

enum tool tool_named(const char *path) {
    enum tool tool = TOOL_PTXAS;
    while (tool < TOOL_COUNT && !text_equal(path_basename(path), tool_table[tool].name))
        tool++;
    return text_equal(path_basename(path), GENERIC_LLD) ? TOOL_LLD : tool;
}

bool tool_is_linker(const char *path) {
    enum tool tool = tool_named(path);
    return tool < TOOL_COUNT && tool_table[tool].is_linker;
}

struct words tool_names(struct arena *arena) {
    struct words names = {0};
    for (size_t i = 0; i < TOOL_COUNT; i++)
        WORDS_ADD(arena, names, tool_table[i].name);
    WORDS_ADD(arena, names, GENERIC_LLD);
    return names;
}

struct words tool_command(struct arena *arena, const char *path, struct words arguments) {
    struct words command = {0};
    WORDS_ADD(arena, command, path);
    if (text_equal(path_basename(path), GENERIC_LLD))
        WORDS_ADD(arena, command, "-flavor", "gnu");
    words_append(arena, &command, arguments);
    return command;
}

struct words tool_version_command(struct arena *arena, const char *path) {
    struct words command = tool_command(arena, path, WORDS("--version"));
    /* Otherwise it goes on to run nvlink, and fails. */
    if (tool_named(path) == TOOL_NVLINK_WRAPPER)
        WORDS_ADD(arena, command, "--lto-emit-llvm");
    return command;
}
