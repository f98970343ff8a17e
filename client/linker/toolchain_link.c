#include "client/linker/toolchain_link.h"

#include "client/ask.h"
#include "client/linker/inputs.h"
#include "lib/base/file.h"
#include "lib/base/loader.h"
#include "lib/inputs/format.h"
#include "lib/inputs/search.h"
#include "proto/release.h"

#include <stdlib.h>
#include <string.h>

/* A job has no environment, and without LD_LIBRARY_PATH a linker may find another LLVM. */
static bool loads_other_llvm_in_a_job(struct arena *arena, const char *linker) {
    struct words here, there;
    if (!getenv("LD_LIBRARY_PATH") && !getenv("LD_PRELOAD"))
        return false;
    if (!loader_list(arena, linker, false, &here) || !loader_list(arena, linker, true, &there))
        return true;
    VEC_EACH (library, here)
        if ((strstr(*library, "/libLLVM") || strstr(*library, "/liblld")) &&
            !words_contain(there, *library))
            return true;
    return false;
}

static int add_inputs(struct shim *shim, const struct linker_line *line, struct bytes_list *inputs,
                      struct words *names) {
    struct arena *arena = shim->diag.arena;
    struct search search = {arena, line->library_paths, ""};
    VEC_EACH (named, line->inputs) {
        struct linker_input input = *named;
        input.static_only = true;
        const char *path = search_input(&search, &input);
        struct bytes file = {0};
        if (!path || file_map(path, &(struct stat){0}, &file) < 0 || format_is_from_nvcc(file) ||
            format_of(file) == FORMAT_ELF_LINKED)
            return shim_refuse(shim, DELEGATED_INPUT, named->name);
        VEC_PUSH(arena, *inputs, file);
        WORDS_ADD(arena, *names, linker_name_for_user(arena, path, file));
    }
    return 0;
}

/* The linker knew its inputs only by number. */
static const char *with_real_names(struct arena *arena, const char *text, struct words names) {
    struct buffer named = {.arena = arena};
    size_t start_size = strcspn(DEVICE_INPUT_NAME, "%");
    const char *start = text_copy(arena, DEVICE_INPUT_NAME, start_size);
    for (const char *at; (at = strstr(text, start));) {
        size_t index = strtoul(at + start_size, NULL, 10);
        const char *rest = text_after(at, text_format(arena, DEVICE_INPUT_NAME, index));
        bool is_input = rest && index < names.count;
        buffer_printf(&named, "%.*s%s", (int)(at - text), text,
                      is_input ? names.items[index] : start);
        text = is_input ? rest : at + start_size;
    }
    buffer_append(&named, bytes_of(text));
    return buffer_text(&named);
}

int toolchain_link(struct shim *shim, const char *linker, const struct device_line *line,
                   const char *reason, struct link_result *ret_result) {
    struct arena *arena = shim->diag.arena;
    enum tool tool = tool_named(linker);
    struct toolchain_link_request request = {.toolchain.release = release_version,
                                             .toolchain.is_checkup = shim->is_checkup,
                                             .output = path_absolute(arena, shim->output),
                                             .verifies = shim->settings.verify,
                                             .is_for_nvptx = tool == TOOL_NVLINK_WRAPPER,
                                             .words = line->pathless_words,
                                             .reason = reason,
                                             .wants_notice = shim->settings.notices};
    if (device_line_find_side_output(line))
        return shim_refuse(shim, DELEGATED_OPTION, device_line_find_side_output(line));
    if (loads_other_llvm_in_a_job(arena, linker))
        return shim_refuse(shim, DELEGATED_TOOLCHAIN,
                           text_format(arena, "whose %s needs LD_LIBRARY_PATH", linker));
    request.toolchain.tools.paths[tool] = linker;
    request.toolchain.tool_identities[tool] = file_identity(arena, linker);
    struct words names = {0};
    int r = shim_find_tools(shim, tool_bits_of_toolchain_linker(request.is_for_nvptx),
                            line->cuda_path, &request.toolchain);
    if (r == 0)
        r = add_inputs(shim, &line->libraries, &request.inputs, &names);
    if (r == 0)
        r = shim_ask(shim, FRAME_TOOLCHAIN_LINK,
                     ENCODE_PIECES(arena, codec_toolchain_link_request, &request), ret_result);
    VEC_EACH (message, shim->diag.messages)
        *message = with_real_names(arena, *message, names);
    if (shim->refusal.subject)
        shim->refusal.subject = with_real_names(arena, shim->refusal.subject, names);
    return r;
}
