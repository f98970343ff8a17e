#include "client/wrapper/delegate.h"

#include "lib/base/process.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* The stock wrapper does not read our variables, so it gets their words in its own dialect. */
static void add_extra_words(struct shim *shim, struct words *command) {
    struct arena *arena = shim->diag.arena;
    const struct llvm_version *version = shim->caller.version;
    bool runs_lto = version && version->wrapper_runs_lto;
    words_append(arena, command, shim->command.extra_link_words);
    struct words words = shim->command.extra_compile_words;
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];
        if (text_equal(word, "-mllvm") && i + 1 < words.count)
            WORDS_ADD(arena, *command, word, words.items[++i]);
        else if (runs_lto && text_starts_with(word, "-O"))
            WORDS_ADD(arena, *command, text_format(arena, "--opt-level=%s", word + 1));
        else
            WORDS_ADD(arena, *command,
                      text_format(arena, "--device-%s=%s", runs_lto ? "linker" : "compiler", word));
    }
}

int delegate_to_wrapper(struct shim *shim) {
    struct diag *diag = &shim->diag;
    shim->caller = caller_identify(diag->arena, &shim->command, &shim->settings);
    const char *wrapper = caller_stock_wrapper(diag->arena, &shim->caller);
    if (!wrapper)
        return diag_error(diag, -ENOENT,
                          "this link needs the stock clang-linker-wrapper, which was not found; "
                          "set OFFLOAD_LINKD_LLVM_DIR");
    struct words command = {0};
    WORDS_ADD(diag->arena, command, wrapper);
    words_append(diag->arena, &command, shim->arguments);
    add_extra_words(shim, &command);
    diag_print(diag);
    execv(wrapper, process_argv(diag->arena, command));
    return diag_error(diag, -ENOEXEC, "cannot run '%s': %s", wrapper, strerror(errno));
}
