/* The input is a command line, one word to a line. After a form feed come extra build options. */
#include "lib/args/device_words.h"
#include "lib/args/driver_words.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

static struct words lines_of(struct arena *arena, char *text) {
    struct words lines = {0};
    while (text)
        VEC_PUSH(arena, lines, strsep(&text, "\n"));
    return lines;
}

/* The daemon must accept what the shim does, and agree that it is safe. */
static void check_line(struct arena *arena, struct device_line line) {
    struct device_options received = {0};
    struct bytes sent = ENCODE(arena, codec_device_options, &line.options);
    REQUIRE(DECODE(arena, sent, codec_device_options, &received) == 0);
    REQUIRE(line.unknown_word || !device_options_find_unsafe(&received));
}

static void read_for(const struct command *command, const struct llvm_version *version,
                     const char *triple, struct diag *diag) {
    struct device_line line;
    size_t messages = diag->messages.count;
    if (device_line_read(command, version, triple, command->arch ? command->arch : "", &line,
                         diag) < 0) {
        REQUIRE(diag->messages.count > messages);
        return;
    }
    check_line(diag->arena, line);
}

void fuzz_one(struct bytes input, struct diag *diag) {
    static const char *const triples[] = {"amdgcn-amd-amdhsa", "nvptx64-nvidia-cuda", "spirv64",
                                          "x86_64-pc-linux-gnu"};
    /* Without '@', no word can name a file to read. */
    char *extra = fuzz_text(diag->arena, input, "@"), *text = strsep(&extra, "\f");
    unsetenv("OFFLOAD_LINKD_EXTRA_COMPILE_OPTIONS");
    unsetenv("OFFLOAD_LINKD_EXTRA_LINK_OPTIONS");
    /* setenv would keep every value for ever. */
    putenv(text_format(diag->arena, "OFFLOAD_LINKD_EXTRA_BUILD_OPTIONS=%s", extra ? extra : ""));
    struct command command;
    struct words words = lines_of(diag->arena, text);
    check_line(diag->arena, device_line_read_command(diag->arena, TARGET_AMDGPU, words));
    check_line(diag->arena, device_line_read_command(diag->arena, TARGET_NVPTX, words));
    driver_line_read(diag->arena, words);
    int r = command_parse(words, &command, diag);
    unsetenv("OFFLOAD_LINKD_EXTRA_BUILD_OPTIONS");
    REQUIRE((r < 0) == (diag->messages.count > 0));
    if (r < 0)
        return;

    REQUIRE(command.host.after_output <= command.host.words.count);
    VEC_EACH (named, command.host.inputs)
        REQUIRE(named->word < command.host.words.count &&
                text_ends_with(command.host.words.items[named->word], named->name));
    for (size_t version = 0; version < llvm_version_count; version++)
        for (size_t i = 0; i < COUNT_OF(triples); i++)
            read_for(&command, &llvm_versions[version], triples[i], diag);
}
