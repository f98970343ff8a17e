#include "lib/args/command.h"

#include "lib/args/response.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum storage { FLAG, VALUE, LIST };

#define FIELD(name) offsetof(struct command, name)

/* A value is joined to a spelling that ends in '=', and is otherwise the next word. */
static const struct wrapper_option {
    const char *spelling;
    enum storage storage;
    size_t field;
    const char *value_name;
    const char *help; /* NULL for another spelling of the row above */
} options[] = {
    {"--arch=", VALUE, FIELD(arch), "ARCH", "the architecture of GPU code that names none"},
    {"--bitcode-library=", LIST, FIELD(bitcode_libraries), "KIND-TRIPLE-ARCH=PATH",
     "link this bitcode too"},
    {"--builtin-bitcode=", LIST, FIELD(builtin_bitcode), "TRIPLE=PATH",
     "take missing functions from this bitcode"},
    {"--clang-backend", FLAG, FIELD(clang_backend), "", "run clang's pipeline after LTO's"},
    {"--compiler-arg=", LIST, FIELD(compiler_args), "WORD", "a clang option for device code"},
    {"--compress", FLAG, FIELD(compress), "", "compress HIP's fat binary"},
    {"-compress", FLAG, FIELD(compress)},
    {"--compression-level=", VALUE, FIELD(compression_level), "N", "zstd's level for --compress"},
    {"-compression-level=", VALUE, FIELD(compression_level)},
    {"--cuda-path=", VALUE, FIELD(cuda_path), "DIR", "the CUDA toolkit"},
    {"--device-compiler=", LIST, FIELD(device_compiler), "[TRIPLE=]WORD",
     "a clang option for device code"},
    {"--device-debug", FLAG, FIELD(device_debug), "", "have ptxas keep debug or line information"},
    {"--device-linker=", LIST, FIELD(device_linker), "[TRIPLE=]WORD",
     "an option or input for the device link"},
    {"--dry-run", FLAG, FIELD(dry_run), "", "print the steps, and run none"},
    {"--embed-bitcode", FLAG, FIELD(embed_bitcode), "", "embed optimised bitcode, for JIT"},
    {"--emit-fatbin-only", FLAG, FIELD(emit_fatbin_only), "",
     "write the fat binary, with no host link"},
    {"--help", FLAG, FIELD(help), "", "print this"},
    {"--help-hidden", FLAG, FIELD(help), "", "print this"},
    {"--host-triple=", VALUE, FIELD(host_triple), "TRIPLE", "the host's target"},
    {"--linker-arg=", LIST, FIELD(linker_args), "WORD", "an option or input for the device linker"},
    {"--linker-path=", VALUE, FIELD(linker_path), "PATH", "the host linker"},
    {"-mllvm", LIST, FIELD(llvm_args), " OPTION", "an LLVM option"},
    {"--offload-opt=", LIST, FIELD(llvm_args), "OPTION", "an LLVM option"},
    {"-offload-opt=", LIST, FIELD(llvm_args)},
    {"--opt-level=", VALUE, FIELD(opt_level), "O0|O1|O2|O3", "how far to optimise device code"},
    {"--override-image=", LIST, FIELD(override_images), "KIND=PATH",
     "embed this image, and link no device code"},
    {"--pass-remarks=", VALUE, FIELD(pass_remarks), "REGEX", "report what these passes did"},
    {"--pass-remarks-analysis=", VALUE, FIELD(pass_remarks_analysis), "REGEX",
     "report what these passes found"},
    {"--pass-remarks-missed=", VALUE, FIELD(pass_remarks_missed), "REGEX",
     "report what these passes could not do"},
    {"--print-wrapped-module", FLAG, FIELD(print_wrapped_module), "",
     "print the registration code's IR"},
    {"--ptxas-arg=", LIST, FIELD(ptxas_args), "WORD", "an option for ptxas"},
    {"--save-temps", FLAG, FIELD(save_temps), "", "keep intermediate files in this folder"},
    {"--should-extract=", LIST, FIELD(should_extract), "ARCH",
     "build this image even from archives alone"},
    {"--triple=", VALUE, FIELD(triple), "TRIPLE", "limit --arch, --compiler-arg and --linker-arg"},
    {"--version", FLAG, FIELD(version), "", "print the version"},
    {"--v", FLAG, FIELD(version)},
    {"--whole-program", FLAG, FIELD(whole_program), "", "let LTO assume that it sees every class"},
    {"--wrapper-jobs=", VALUE, FIELD(wrapper_jobs), "N|jobserver",
     "the most workers that this link may use"},
    {"--wrapper-time-trace=", VALUE, FIELD(time_trace), "PATH", "write a trace in Chrome's format"},
    {"--wrapper-time-trace-granularity=", VALUE, FIELD(time_trace_granularity), "N",
     "leave out spans under N microseconds"},
    {"--wrapper-verbose", FLAG, FIELD(verbose), "", "print the steps as they run"},
};

void command_print_help(FILE *out) {
    fputs("USAGE: clang-linker-wrapper [options] --linker-path=PATH [the host linker's words]\n\n"
          "offload-linkd's shim. It has device code linked, then runs the host linker with every\n"
          "word that is not listed here.\n\nOPTIONS:\n",
          out);
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (options[i].help)
            fprintf(out, "  %s%s\n      %s\n", options[i].spelling, options[i].value_name,
                    options[i].help);
    fputs("\nThese are the host linker's, but also tell the shim where its inputs and output are:\n"
          "  -o, --output, -L, --library-path, -l, --library, --sysroot, -rpath, -Bstatic,\n"
          "  --whole-archive, -T, -r, --relocatable, /out:, /libpath:, /wholearchive\n",
          out);
}

static const struct wrapper_option *find_option(const char *word, const char **ret_joined) {
    for (size_t i = 0; word[0] == '-' && i < COUNT_OF(options); i++) {
        const char *rest = text_after(word, options[i].spelling);
        if (!rest)
            continue;
        bool joined = rest[-1] == '=';
        if (joined || !*rest) {
            *ret_joined = joined ? rest : NULL;
            return &options[i];
        }
    }
    return NULL;
}

static void store(struct arena *arena, struct command *command, const struct wrapper_option *option,
                  const char *value) {
    void *field = (char *)command + option->field;
    if (option->storage == FLAG)
        *(bool *)field = true;
    else if (option->storage == VALUE)
        *(const char **)field = value;
    else
        VEC_PUSH(arena, *(struct words *)field, value);
}

static int read_variable(const char *name, struct words *ret_words, struct diag *diag) {
    const char *text = getenv(name);
    return response_expand(response_split(diag->arena, text ? text : ""), ret_words, diag);
}

/* Returns how many words the clang option at `word` has, or 0 if it is not one. */
static size_t compile_option_size(const char *word) {
    static const char *const with_values[] = {"-mllvm", "-Xcuda-ptxas", NULL};
    static const char *const prefixes[] = {"-O",
                                           "-g",
                                           "-Rpass",
                                           "-flto",
                                           "-fno-lto",
                                           "-fsave-optimization-record",
                                           "-foptimization-record-",
                                           "-ftime-report",
                                           "-mcode-object-version=",
                                           NULL};
    if (text_is_one_of(word, with_values))
        return 2;
    return text_starts_with_one_of(word, prefixes) && !text_equal(word, "-gc-sections");
}

/* Both kinds of extra word can set the level. As clang's words, they keep their order. */
static void add_level(struct arena *arena, struct command *command, const char *word) {
    const char *level = text_after(word, "--opt-level=");
    if (level)
        WORDS_ADD(arena, command->extra_compile_words, text_format(arena, "-%s", level));
}

static int read_environment(struct command *command, struct diag *diag) {
    struct arena *arena = diag->arena;
    struct words build = {0}, compile = {0}, link = {0};
    int r = read_variable("OFFLOAD_LINKD_EXTRA_BUILD_OPTIONS", &build, diag);
    if (r == 0)
        r = read_variable("OFFLOAD_LINKD_EXTRA_COMPILE_OPTIONS", &compile, diag);
    if (r == 0)
        r = read_variable("OFFLOAD_LINKD_EXTRA_LINK_OPTIONS", &link, diag);
    for (size_t i = 0, left = 0; i < build.count; i++) {
        left = left > 1 ? left - 1 : compile_option_size(build.items[i]);
        if (left)
            VEC_PUSH(arena, command->extra_compile_words, build.items[i]);
        else
            VEC_PUSH(arena, command->extra_link_words, build.items[i]);
        add_level(arena, command, build.items[i]);
    }
    words_append(arena, &command->extra_link_words, link);
    VEC_EACH (word, link)
        add_level(arena, command, *word);
    words_append(arena, &command->extra_compile_words, compile);
    return r;
}

static int add_words(struct command *command, struct words words, struct diag *diag) {
    words_append(diag->arena, &command->words, words);
    for (size_t at = 0; at < words.count;) {
        const char *value = NULL;
        const struct wrapper_option *option = find_option(words.items[at], &value);
        if (!option) {
            at += linker_line_add(diag->arena, &command->host, words, at);
            continue;
        }
        at++;
        if (!value && option->storage != FLAG) {
            if (at == words.count)
                return diag_error(diag, -EINVAL, "%s needs a value", option->spelling);
            value = words.items[at++];
        }
        store(diag->arena, command, option, value);
    }
    return 0;
}

int command_parse(struct words arguments, struct command *ret_command, struct diag *diag) {
    struct command command = {0};
    struct words words = {0};
    int r = response_expand(arguments, &words, diag);
    if (r == 0)
        r = read_environment(&command, diag);
    VEC_EACH (word, words) {
        const char *triple = text_after(*word, "--host-triple="),
                   *linker = text_after(*word, "--linker-path=");
        command.host.is_microsoft |=
            (triple && strstr(triple, "-msvc")) || (linker && linker_is_microsoft(linker));
    }
    if (r == 0)
        r = add_words(&command, words, diag);
    if (r == 0)
        r = add_words(&command, command.extra_link_words, diag);
    if (r == 0)
        *ret_command = command;
    return r;
}
