#include "lib/targets/tool.h"

#include "lib/base/file.h"

const struct tool_description tool_table[TOOL_COUNT] = {
    [TOOL_PTXAS] = {"ptxas", true},         [TOOL_NVLINK] = {"nvlink", true},
    [TOOL_FATBINARY] = {"fatbinary", true}, [TOOL_SPIRV_LINK] = {"spirv-link"},
    [TOOL_SPIRV_VAL] = {"spirv-val"},       [TOOL_SPIRV_OPT] = {"spirv-opt"},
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
