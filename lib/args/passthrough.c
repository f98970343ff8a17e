#include "lib/args/passthrough.h"

#include <string.h>

/* Families of LLVM options that tune passes and back ends. */
static const char *const llvm_prefixes[] = {"aggressive-",
                                            "align-",
                                            "amdgpu-",
                                            "amdhsa-",
                                            "attributor-",
                                            "avail-extern-",
                                            "disable-",
                                            "earlycse-",
                                            "enable-",
                                            "force-",
                                            "fp-contract",
                                            "greedy-",
                                            "gvn-",
                                            "indvars-",
                                            "inline",
                                            "instcombine",
                                            "interleave-",
                                            "jump-threading-",
                                            "licm-",
                                            "loop-",
                                            "lsr-",
                                            "machine-",
                                            "max-",
                                            "memdep-",
                                            "misched",
                                            "nvptx-",
                                            "nvvm-",
                                            "openmp-",
                                            "pragma-",
                                            "scalarize-",
                                            "simplifycfg-",
                                            "sink-",
                                            "slp-",
                                            "spirv-",
                                            "sroa-",
                                            "structurizecfg-",
                                            "two-entry-",
                                            "unroll-",
                                            "unswitch-",
                                            "vectorize",
                                            "x86-",
                                            "data-sections",
                                            "emulated-tls",
                                            "function-sections",
                                            "generate-arange-section",
                                            "global-isel",
                                            "stack-size-section",
                                            NULL};

/* Members of those families that read or write files, or whose output varies from run to run. */
static const char *const llvm_unsafe_parts[] = {
    "dir",      "dot",    "dump",     "file",   "help",    "load-",  "log",
    "model",    "output", "path",     "plugin", "profile", "replay", "stats",
    "summary-", "time",   "training", "view",   "channel", NULL};

/* Their values are text, but not paths. */
static const char *const llvm_text_options[] = {"pass-remarks=",
                                                "pass-remarks-analysis=",
                                                "pass-remarks-missed=",
                                                "spirv-ext=",
                                                "fp-contract=",
                                                "debugger-tune=",
                                                "vector-library=",
                                                "amdgpu-sched-strategy=",
                                                "amdgpu-lower-module-lds-strategy=",
                                                "amdgpu-atomic-optimizer-strategy=",
                                                NULL};

static bool is_number(const char *text) {
    uint64_t number;
    return text_to_number(text + (*text == '-'), &number);
}

static bool has_unsafe_part(const char *name, size_t size) {
    for (size_t at = 0; at < size; at += strcspn(name + at, "-") + 1)
        if (text_starts_with_one_of(name + at, llvm_unsafe_parts))
            return true;
    return false;
}

static bool llvm_word_is_safe(const char *word) {
    static const char *const booleans[] = {"true", "True", "TRUE", "false", "False", "FALSE", NULL};
    if (word[0] != '-')
        return false;
    const char *name = word + (word[1] == '-' ? 2 : 1);
    if (text_starts_with_one_of(name, llvm_text_options))
        return true;
    size_t size = strcspn(name, "=");
    const char *value = name[size] ? name + size + 1 : "true";
    return text_starts_with_one_of(name, llvm_prefixes) && !has_unsafe_part(name, size) &&
           (is_number(value) || text_is_one_of(value, booleans));
}

const char *passthrough_check_llvm(struct words words) {
    VEC_EACH (word, words)
        if (!llvm_word_is_safe(*word))
            return *word;
    return NULL;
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
    return check((struct known_options){elf_flags, elf_values}, words);
}
