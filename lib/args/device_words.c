#include "lib/args/device_words.h"

#include "lib/targets/target.h"

#include <errno.h>
#include <string.h>

enum { LEVEL_UNSET = -1, DEFAULT_LEVEL = 2 };

struct reading {
    struct arena *arena;
    struct device_line line;
    struct words linker_words;
    int level;
    int linker_level;
    int codegen_level;
    bool debug;
    bool lto;
};

/* Picks the words of a [TRIPLE=]WORD list that apply to `triple`. */
static struct words words_for_triple(struct arena *arena, struct words list, const char *triple) {
    struct words picked = {0};
    VEC_EACH (entry, list) {
        size_t size = strspn(*entry, "abcdefghijklmnopqrstuvwxyz0123456789_-");
        if ((*entry)[size] != '=' || **entry == '-')
            VEC_PUSH(arena, picked, *entry);
        else if (size == strlen(triple) && text_starts_with(*entry, triple))
            VEC_PUSH(arena, picked, *entry + size + 1);
    }
    return picked;
}

/* Reads what follows the O of -O2. */
static int parse_level(const char *text) {
    uint64_t number;
    if (text_to_number(text, &number))
        return number > 3 ? 3 : (int)number;
    if (text_equal(text, "s") || text_equal(text, "z"))
        return 2;
    if (text_equal(text, "fast"))
        return 3;
    return !*text || text_equal(text, "g") ? 1 : LEVEL_UNSET;
}

static bool read_level(const char *word, const char *prefix, int *ret_level) {
    const char *rest = text_after(word, prefix);
    if (!rest || parse_level(rest) == LEVEL_UNSET)
        return false;
    *ret_level = parse_level(rest);
    return true;
}

static bool read_partitions(struct reading *reading, const char *word, const char *prefix) {
    const char *rest = text_after(word, prefix);
    uint64_t count;
    if (!rest || !text_to_number(rest, &count) || count > MAX_PARTITIONS)
        return false;
    reading->line.options.codegen.partitions = (uint32_t)count;
    return true;
}

static void add_llvm_arg(struct reading *reading, const char *word) {
    struct codegen_options *codegen = &reading->line.options.codegen;
    const char *features = text_after(word + strspn(word, "-"), "mattr=");
    const char *pipeline = text_after(word + strspn(word, "-"), "passes=");
    if (pipeline)
        codegen->pipeline = pipeline;
    else if (features)
        words_append(reading->arena, &codegen->features, text_split(reading->arena, features, ","));
    else
        VEC_PUSH(reading->arena, codegen->llvm_args, word);
}

/* These matter when compiling source, or only to tools that we do not run. */
static bool is_idle_clang_word(const char *word) {
    static const char *const words[] = {"-v",
                                        "-w",
                                        "-use-spirv-backend",
                                        "-no-use-spirv-backend",
                                        "-fconvergent-functions",
                                        "-nogpulib",
                                        "--no-offloadlib",
                                        NULL};
    static const char *const prefixes[] = {"--rocm-path=",
                                           "--rocm-device-lib-path=",
                                           "-mcode-object-version=",
                                           "-Wno-",
                                           "-ftime-trace",
                                           "-save-temps",
                                           "-foptimization-record-file=",
                                           NULL};
    return text_is_one_of(word, words) || text_starts_with_one_of(word, prefixes);
}

static bool read_report_option(struct reading *reading, const char *word) {
    struct codegen_options *codegen = &reading->line.options.codegen;
    const char *rest;
    if (text_starts_with(word, "-ftime-report"))
        reading->line.reports_times = true;
    else if ((rest = text_after(word, "-Rpass")) && strchr(rest, '='))
        add_llvm_arg(reading, text_format(reading->arena, "-pass-remarks%s", rest));
    else if (text_starts_with(word, "-R"))
        return true; /* the compiler's own remarks */
    else if ((rest = text_after(word, "-fsave-optimization-record")))
        codegen->record_format = *rest == '=' ? rest + 1 : "yaml";
    else if (text_equal(word, "-fno-save-optimization-record"))
        codegen->record_format = NULL;
    else if ((rest = text_after(word, "-foptimization-record-passes=")))
        codegen->record_passes = rest;
    else
        return false;
    return true;
}

static void read_clang_words(struct reading *reading, struct words words) {
    struct arena *arena = reading->arena;
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i], *rest;
        bool has_next = i + 1 < words.count;
        if (read_level(word, "-O", &reading->level) ||
            read_partitions(reading, word, "-flto-partitions=") || is_idle_clang_word(word) ||
            read_report_option(reading, word))
            continue;
        if (text_starts_with(word, "-g"))
            reading->debug = !text_equal(word, "-g0");
        else if (text_equal(word, "-flto") || text_starts_with(word, "-flto="))
            reading->lto = true;
        else if (text_equal(word, "-fno-lto"))
            reading->lto = false;
        else if ((rest = text_after(word, "--cuda-path=")))
            reading->line.cuda_path = rest;
        else if (text_equal(word, "-mllvm") && has_next)
            add_llvm_arg(reading, words.items[++i]);
        else if (text_equal(word, "-Xcuda-ptxas") && has_next)
            VEC_PUSH(arena, reading->line.options.codegen.ptxas_args, words.items[++i]);
        else if (text_equal(word, "-Xlinker") && has_next)
            VEC_PUSH(arena, reading->linker_words, words.items[++i]);
        else if ((rest = text_after(word, "-Wl,")))
            words_append(arena, &reading->linker_words, text_split(arena, rest, ","));
        else if (word[0] != '-' || word[1] == 'l' || word[1] == 'L' ||
                 text_equal(word, "--allow-multiple-definition") || text_equal(word, "--spirv-opt"))
            VEC_PUSH(arena, reading->linker_words, word);
        else
            reading->line.unknown_word = word;
    }
}

/* Returns how many words the option has, or 0 if it is not one that steers LTO. */
static size_t read_lto_option(struct reading *reading, struct words words, size_t at) {
    if (words.items[at][0] != '-')
        return 0;
    const char *name = words.items[at] + strspn(words.items[at], "-"), *rest;
    struct device_options *options = &reading->line.options;
    if (text_equal(name, "save-temps"))
        return options->codegen.keeps_temporaries = true;
    if (text_equal(name, "spirv-opt"))
        return options->runs_spirv_opt = true;
    if (text_equal(name, "lto-emit-llvm") || text_equal(name, "plugin-opt=emit-llvm"))
        return options->codegen.emits_bitcode = true;
    if (text_equal(name, "lto-whole-program-visibility"))
        return options->codegen.sees_whole_program = true;
    if ((rest = text_after(name, "lto-newpm-passes="))) {
        options->codegen.pipeline = rest;
        return 1;
    }
    if (text_equal(name, "mllvm") && at + 1 < words.count) {
        add_llvm_arg(reading, words.items[at + 1]);
        return 2;
    }
    if (((rest = text_after(name, "mllvm=")) || (rest = text_after(name, "plugin-opt="))) &&
        rest[0] == '-') {
        add_llvm_arg(reading, rest);
        return 1;
    }
    return read_level(name, "plugin-opt=O", &reading->linker_level) ||
           read_level(name, "lto-O", &reading->linker_level) ||
           read_level(name, "lto-CGO", &reading->codegen_level) ||
           read_partitions(reading, name, "lto-partitions=");
}

static bool only_selects_inputs(const char *word) {
    static const char *const names[] = {"Bdynamic",      "Bstatic",     "allow-multiple-definition",
                                        "end-group",     "start-group", "no-whole-archive",
                                        "whole-archive", NULL};
    return text_is_one_of(word + strspn(word, "-"), names);
}

static void read_linker_words(struct reading *reading) {
    struct words words = reading->linker_words;
    struct linker_line *libraries = &reading->line.libraries;
    for (size_t at = 0, size; at < words.count; at += size) {
        if ((size = read_lto_option(reading, words, at)))
            continue;
        size_t named = libraries->inputs.count + libraries->library_paths.count;
        size = linker_line_add(reading->arena, libraries, words, at);
        if (named == libraries->inputs.count + libraries->library_paths.count &&
            !only_selects_inputs(words.items[at]))
            words_append(reading->arena, &reading->line.options.linker_args,
                         (struct words){.items = words.items + at, .count = size});
    }
}

static void read_wrapper_options(struct reading *reading, const struct command *command) {
    struct arena *arena = reading->arena;
    struct codegen_options *codegen = &reading->line.options.codegen;
    codegen->optimises_twice = command->clang_backend;
    codegen->sees_whole_program = command->whole_program;
    codegen->emits_bitcode = command->embed_bitcode;
    codegen->keeps_temporaries = command->save_temps;
    words_append(arena, &codegen->ptxas_args, command->ptxas_args);
    const char *remarks[][2] = {{"", command->pass_remarks},
                                {"-missed", command->pass_remarks_missed},
                                {"-analysis", command->pass_remarks_analysis}};
    for (size_t i = 0; i < COUNT_OF(remarks); i++)
        if (remarks[i][1])
            add_llvm_arg(reading,
                         text_format(arena, "-pass-remarks%s=%s", remarks[i][0], remarks[i][1]));
    VEC_EACH (word, command->llvm_args)
        add_llvm_arg(reading, *word);
}

/* A level among them overrides every other way of giving one. */
static void read_extra_words(struct reading *reading, struct words words) {
    int level = reading->level;
    reading->level = LEVEL_UNSET;
    reading->linker_words = (struct words){0};
    read_clang_words(reading, words);
    if (reading->level == LEVEL_UNSET)
        reading->level = level;
    else
        reading->linker_level = reading->codegen_level = reading->level;
    read_linker_words(reading);
}

/* Puts what each version's driver gives NVIDIA's tools before the user's own words. */
static void add_nvidia_defaults(struct reading *reading, const struct llvm_version *version) {
    struct arena *arena = reading->arena;
    struct device_options *options = &reading->line.options;
    struct words args = {0};
    if (reading->debug && reading->level <= 0) {
        WORDS_ADD(arena, args, "-O0", "-g");
        if (version->wrapper_runs_lto)
            WORDS_ADD(arena, args, "--dont-merge-basicblocks", "--return-at-end");
        WORDS_ADD(arena, options->linker_args, "-g");
    } else {
        int level = reading->linker_level == LEVEL_UNSET ? 3 : reading->linker_level;
        WORDS_ADD(arena, args, text_format(arena, "-O%d", level));
        if (reading->debug && version->wrapper_runs_lto)
            WORDS_ADD(arena, args, "-lineinfo");
    }
    words_append(arena, &args, options->codegen.ptxas_args);
    options->codegen.ptxas_args = args;
}

static void settle_levels(struct reading *reading, const struct llvm_version *version,
                          enum target_family family) {
    /* Clang tells a linker the level only when it knows that there will be LTO. */
    if (reading->linker_level == LEVEL_UNSET &&
        (version->wrapper_runs_lto || reading->lto || family != TARGET_NVPTX))
        reading->linker_level = reading->level;
    /* For AMDGPU it gives code generation the level separately. */
    if (reading->codegen_level == LEVEL_UNSET && family == TARGET_AMDGPU &&
        !version->wrapper_runs_lto)
        reading->codegen_level = reading->level;
    struct codegen_options *codegen = &reading->line.options.codegen;
    codegen->opt_level =
        reading->linker_level == LEVEL_UNSET ? DEFAULT_LEVEL : (uint32_t)reading->linker_level;
    codegen->codegen_level = reading->codegen_level == LEVEL_UNSET
                                 ? codegen->opt_level
                                 : (uint32_t)reading->codegen_level;
}

int device_line_read(const struct command *command, const struct llvm_version *version,
                     const char *triple, const char *arch, struct device_line *ret_line,
                     struct diag *diag) {
    struct arena *arena = diag->arena;
    enum target_family family = target_find(triple)->family;
    struct reading reading = {
        .arena = arena,
        .line.options.codegen = {triple, arch, .features = target_id_features(arena, arch)},
        .line.cuda_path = command->cuda_path,
        .level = version->wrapper_runs_lto ? DEFAULT_LEVEL : LEVEL_UNSET,
        .linker_level = LEVEL_UNSET,
        .codegen_level = LEVEL_UNSET,
        .debug = command->device_debug,
    };
    if (command->opt_level && !read_level(command->opt_level, "O", &reading.level))
        return diag_error(diag, -EINVAL, "--opt-level=%s: expected O0, O1, O2 or O3",
                          command->opt_level);
    struct device_options *options = &reading.line.options;
    read_wrapper_options(&reading, command);

    struct words for_linker = words_for_triple(arena, command->device_linker, triple);
    if (version->device_linker_words_are_clangs)
        read_clang_words(&reading, for_linker);
    else
        reading.linker_words = for_linker;
    read_clang_words(&reading, words_for_triple(arena, command->device_compiler, triple));
    if (!command->triple || text_equal(command->triple, triple)) {
        words_append(arena, &reading.linker_words, command->linker_args);
        read_clang_words(&reading, command->compiler_args);
    }
    read_linker_words(&reading);
    read_extra_words(&reading, command->extra_compile_words);

    settle_levels(&reading, version, family);
    if (family == TARGET_NVPTX)
        add_nvidia_defaults(&reading, version);
    else
        options->codegen.ptxas_args = (struct words){0};
    options->runs_spirv_opt &= family == TARGET_SPIRV;
    options->allow_multiple_definition =
        command->host.allow_multiple_definition || reading.line.libraries.allow_multiple_definition;
    if (!reading.line.unknown_word)
        reading.line.unknown_word = device_options_find_unsafe(options);
    *ret_line = reading.line;
    return 0;
}
