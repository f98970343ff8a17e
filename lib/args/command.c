#include "lib/args/command.h"

#include "lib/args/response.h"

#include <errno.h>

enum storage { FLAG, VALUE, LIST, STOCK_ONLY };

#define FIELD(name) offsetof(struct command, name)

/* A spelling that ends in '=' has its value joined. Any other that needs one takes the next word.
 */
static const struct wrapper_option {
    const char *spelling;
    enum storage storage;
    size_t field;
} options[] = {
    {"--cuda-path=", VALUE, FIELD(cuda_path)},
    {"--device-compiler=", LIST, FIELD(device_compiler)},
    {"--device-debug", FLAG, FIELD(device_debug)},
    {"--device-linker=", LIST, FIELD(device_linker)},
    {"--host-triple=", VALUE, FIELD(host_triple)},
    {"--linker-path=", VALUE, FIELD(linker_path)},
    {"--offload-opt=", LIST, FIELD(llvm_args)},
    {"--opt-level=", VALUE, FIELD(opt_level)},
    {"--ptxas-arg=", LIST, FIELD(ptxas_args)},
    {"--should-extract=", LIST, FIELD(should_extract)},
    {"--wrapper-jobs=", VALUE, FIELD(wrapper_jobs)},
    {"--wrapper-verbose", FLAG, FIELD(verbose)},
    {"-mllvm", LIST, FIELD(llvm_args)},
    {"--arch=", STOCK_ONLY, 0},
    {"--bitcode-library=", STOCK_ONLY, 0},
    {"--builtin-bitcode=", STOCK_ONLY, 0},
    {"--clang-backend", STOCK_ONLY, 0},
    {"--compiler-arg=", STOCK_ONLY, 0},
    {"--compress", STOCK_ONLY, 0},
    {"--compression-level=", STOCK_ONLY, 0},
    {"--dry-run", STOCK_ONLY, 0},
    {"--embed-bitcode", STOCK_ONLY, 0},
    {"--emit-fatbin-only", STOCK_ONLY, 0},
    {"--help", STOCK_ONLY, 0},
    {"--help-hidden", STOCK_ONLY, 0},
    {"--linker-arg=", STOCK_ONLY, 0},
    {"--override-image=", STOCK_ONLY, 0},
    {"--pass-remarks=", STOCK_ONLY, 0},
    {"--pass-remarks-analysis=", STOCK_ONLY, 0},
    {"--pass-remarks-missed=", STOCK_ONLY, 0},
    {"--print-wrapped-module", STOCK_ONLY, 0},
    {"--save-temps", STOCK_ONLY, 0},
    {"--triple=", STOCK_ONLY, 0},
    {"--version", STOCK_ONLY, 0},
    {"--whole-program", STOCK_ONLY, 0},
    {"--wrapper-time-trace=", STOCK_ONLY, 0},
    {"--wrapper-time-trace-granularity=", STOCK_ONLY, 0},
};

static const struct wrapper_option *find_option(const char *word, const char **ret_joined) {
    for (size_t i = 0; word[0] == '-' && i < COUNT_OF(options); i++) {
        const char *rest = text_after(word, options[i].spelling);
        bool joined = text_ends_with(options[i].spelling, "=");
        if (rest && (joined || !*rest)) {
            *ret_joined = joined ? rest : NULL;
            return &options[i];
        }
    }
    return NULL;
}

static void store(struct arena *arena, struct command *command, const struct wrapper_option *option,
                  const char *value) {
    void *field = (char *)command + option->field;
    switch (option->storage) {
    case FLAG:
        *(bool *)field = true;
        break;
    case VALUE:
        *(const char **)field = value;
        break;
    case LIST:
        VEC_PUSH(arena, *(struct words *)field, value);
        break;
    case STOCK_ONLY:
        command->stock_only_option = option->spelling;
        break;
    }
}

int command_parse(struct words arguments, struct command *ret_command, struct diag *diag) {
    struct command command = {0};
    int r = response_expand(arguments, &command.words, diag);
    if (r < 0)
        return r;

    for (size_t at = 0; at < command.words.count;) {
        const char *value = NULL;
        const struct wrapper_option *option = find_option(command.words.items[at], &value);
        if (!option) {
            at += linker_line_add(diag->arena, &command.host, command.words, at);
            continue;
        }
        at++;
        if (!value && (option->storage == VALUE || option->storage == LIST)) {
            if (at == command.words.count)
                return diag_error(diag, -EINVAL, "%s needs a value", option->spelling);
            value = command.words.items[at++];
        }
        store(diag->arena, &command, option, value);
    }
    *ret_command = command;
    return 0;
}
