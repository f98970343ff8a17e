#include "daemon/server/toolchain_link.h"

#include "lib/args/device_words.h"

bool toolchain_link_read(struct arena *arena, const struct toolchain_link_request *request,
                         struct toolchain_link *ret_link) {
    struct device_line line = device_line_read_command(
        arena, request->is_for_nvptx ? TARGET_NVPTX : TARGET_AMDGPU, request->words);
    if (line.unknown_word || line.libraries.inputs.count != request->inputs.count ||
        line.pathless_words.count != request->words.count)
        return false;
    for (size_t i = 0; i < request->words.count; i++)
        if (!text_equal(request->words.items[i], line.pathless_words.items[i]) ||
            *request->words.items[i] == '@')
            return false;
    uint32_t tools = tool_bits_of_toolchain_linker(request->is_for_nvptx);
    for (size_t i = 0; i < TOOL_COUNT; i++)
        if (tools & TOOL_BIT(i) && !*request->toolchain.tools.paths[i])
            return false;
    *ret_link = (struct toolchain_link){line.options.codegen.triple,
                                        line.options.codegen.arch,
                                        tools,
                                        request->words,
                                        request->inputs,
                                        request->reason};
    return true;
}

void toolchain_link_add_notice(struct store *store, uid_t user,
                               const struct toolchain_link_request *request, struct diag *diag) {
    struct digest key =
        digest_of(bytes_of(text_format(diag->arena, "notice %u %s", user, request->reason)));
    if (!request->wants_notice || store_has(store, &key))
        return;
    store_save(store, &key, &(struct job_result){OUTCOME_DONE});
    diag_add(diag, "note: this link is cached only as a whole, because %s",
             text_for_line(diag->arena, request->reason));
}
