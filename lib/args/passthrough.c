#include "lib/args/passthrough.h"

#include "lib/args/llvm_options.h"

#include <string.h>

/* LLVM has thousands of options, and nearly all are switches or numbers that tune a pass. Those
 * that read or write files, load code, print something other than messages, or vary from run to run
 * have one of these at the start of their name, or after a dash in it. */
// clang-format off
static const char *const llvm_unsafe_parts[] = {
    "abilist", "assembler", "basic-block-sections", "channel", "dcpl", "debug", "dir", "dot",
    "dump", "exec-on", "file", "help", "list", "log", "mapping", "model", "output", "path",
    "plugin", "polly", "print", "profile", "replay", "show", "stats", "summar", "threads",
    "time-passes", "time-trace", "timer", "track-memory", "training", "version", "view", "workload",
    NULL};

/* Their values are text, but not paths. */
static const char *const llvm_text_options[] = {
    "amdgpu-atomic-optimizer-strategy", "amdgpu-lower-module-lds-strategy", "amdgpu-sched-strategy",
    "amdgpu-use-native", "attributor-enable", "debugger-tune", "enable-machine-outliner",
    "force-attribute", "force-remove-attribute", "fp-contract", "inline-priority-mode", "misched",
    "misched-postra-direction", "misched-prera-direction", "nvptx-lower-global-ctor-dtor-id",
    "nvvm-reflect-add", "pass-remarks", "pass-remarks-analysis", "pass-remarks-missed", "regalloc",
    "sgpr-regalloc", "spirv-ext", "vector-library", "vgpr-regalloc"};
// clang-format on

static bool is_number(const char *text) {
    text += *text == '-';
    return *text && !text[strspn(text, "0123456789.")] && *text != '.';
}

static bool is_harmless_name(const char *word) {
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-";
    size_t size = strcspn(word, "=");
    if (word[0] != '-' || strspn(word, letters) != size || strspn(word, "-") == size)
        return false;
    for (size_t at = 0; at < size; at += strcspn(word + at, "-") + 1)
        if (text_starts_with_one_of(word + at, llvm_unsafe_parts))
            return false;
    return !llvm_option_is(word, "load");
}

static bool llvm_word_is_safe(const char *word) {
    for (size_t i = 0; i < COUNT_OF(llvm_text_options); i++)
        if (llvm_option_is(word, llvm_text_options[i]))
            return true;
    return is_number(llvm_option_value(word)) &&
           (llvm_option_is_listed(word) || is_harmless_name(word));
}

const char *passthrough_check_llvm(struct words words) {
    VEC_EACH (word, words)
        if (!llvm_word_is_safe(*word))
            return *word;
    return NULL;
}

const char *passthrough_check_passes(const char *pipeline) {
    /* Passes such as memprof-use<profile-filename=F> read files, and dot-cfg writes them. */
    return strstr(pipeline, "file") || strstr(pipeline, "dot-") || strstr(pipeline, "view-")
               ? pipeline
               : NULL;
}

/* A tool's known options, without their dashes. A value is joined by '=', or is the next word. */
struct known_options {
    const char *const *flags;
    const char *const *with_values;
};

static const char *check(struct known_options known, struct words words) {
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];
        if (word[0] != '-')
            return word;
        const char *name = word + (word[1] == '-' ? 2 : 1);
        if (text_is_one_of(name, known.flags))
            continue;
        const char *const *option = known.with_values, *rest = NULL;
        while (*option && !((rest = text_after(name, *option)) && (!*rest || *rest == '=')))
            option++;
        if (!*option || (!*rest && ++i == words.count))
            return word;
        /* lld would read such a word as a response file. */
        if (words.items[i][0] == '@')
            return words.items[i];
    }
    return NULL;
}

const char *passthrough_check_ptxas(struct words words) {
    static const char *const flags[] = {"O0",
                                        "O1",
                                        "O2",
                                        "O3",
                                        "Werror",
                                        "c",
                                        "compile-only",
                                        "device-debug",
                                        "disable-warnings",
                                        "disable-optimizer-constants",
                                        "dont-merge-basicblocks",
                                        "g",
                                        "generate-line-info",
                                        "lineinfo",
                                        "no-bb-merge",
                                        "preserve-relocs",
                                        "ret-end",
                                        "return-at-end",
                                        "suppress-stack-size-warning",
                                        "v",
                                        "verbose",
                                        "w",
                                        "warn-double-usage",
                                        "warn-lmem-usage",
                                        "warn-on-double-precision-use",
                                        "warn-on-local-memory-usage",
                                        "warn-on-spills",
                                        "warn-spills",
                                        "warning-as-error",
                                        NULL};
    static const char *const with_values[] = {"O",
                                              "allow-expensive-optimizations",
                                              "def-load-cache",
                                              "def-store-cache",
                                              "dlcm",
                                              "dscm",
                                              "flcm",
                                              "fmad",
                                              "force-load-cache",
                                              "force-store-cache",
                                              "fscm",
                                              "maxntid",
                                              "maxrregcount",
                                              "minnctapersm",
                                              "opt-level",
                                              "register-usage-level",
                                              NULL};
    return check((struct known_options){flags, with_values}, words);
}

const char *passthrough_check_linker(enum target_family family, struct words words) {
    static const char *const nvlink_flags[] = {"Werror",
                                               "debug",
                                               "disable-warnings",
                                               "g",
                                               "preserve-relocs",
                                               "suppress-stack-size-warning",
                                               "v",
                                               "verbose",
                                               "w",
                                               "warning-as-error",
                                               NULL};
    static const char *const nvlink_values[] = {"maxrregcount", NULL};
    static const char *const elf_flags[] = {"Bsymbolic",
                                            "O0",
                                            "O1",
                                            "O2",
                                            "O3",
                                            "S",
                                            "allow-shlib-undefined",
                                            "as-needed",
                                            "build-id",
                                            "discard-all",
                                            "discard-locals",
                                            "emit-relocs",
                                            "fatal-warnings",
                                            "gc-sections",
                                            "no-as-needed",
                                            "no-fatal-warnings",
                                            "no-gc-sections",
                                            "no-undefined",
                                            "s",
                                            "strip-all",
                                            "strip-debug",
                                            "verbose",
                                            "warn-unresolved-symbols",
                                            "x",
                                            NULL};
    static const char *const elf_values[] = {"build-id",   "compress-debug-sections", "error-limit",
                                             "hash-style", "unresolved-symbols",      "z",
                                             NULL};
    static const char *const spirv_flags[] = {"allow-partial-linkage",
                                              "allow-pointer-mismatch",
                                              "create-library",
                                              "use-highest-version",
                                              "verify-ids",
                                              NULL};
    if (family == TARGET_SPIRV)
        return check((struct known_options){spirv_flags, (const char *const[]){NULL}}, words);
    if (family == TARGET_NVPTX)
        return check((struct known_options){nvlink_flags, nvlink_values}, words);
    /* That kind of ID is drawn anew for each link. */
    VEC_EACH (word, words)
        if (text_ends_with(*word, "build-id=uuid"))
            return *word;
    return check((struct known_options){elf_flags, elf_values}, words);
}
