#include "lib/args/linker_words.h"

#include "lib/base/file.h"

#include <string.h>
#include <strings.h>

enum meaning {
    IRRELEVANT,
    OUTPUT,
    LIBRARY,
    LIBRARY_PATH,
    RUN_PATH,
    SYSROOT,
    EMULATION,
    KEYWORD,
    SCRIPT,
    WANTED_SYMBOL,
    DEPENDENCY_FILE,
    NAMED_WHOLE_ARCHIVE,
    RELOCATABLE,
    GC_SECTIONS,
    HIDDEN_REFERENCE,
    START_LIBRARY,
    END_LIBRARY,
    MULTIPLE_DEFINITION,
    WHOLE_ARCHIVE,
    NO_WHOLE_ARCHIVE,
    STATIC,
    DYNAMIC,
    PUSH_STATE,
    POP_STATE,
};

/* Names take one dash or two. A long name's value is joined by '=', a letter's directly. */
static const struct linker_option {
    const char *name;
    bool has_value;
    enum meaning meaning;
} options[] = {
    {"output", true, OUTPUT},
    {"library", true, LIBRARY},
    {"library-path", true, LIBRARY_PATH},
    {"rpath", true, RUN_PATH},
    {"sysroot", true, SYSROOT},
    {"script", true, SCRIPT},
    {"undefined", true, WANTED_SYMBOL},
    {"require-defined", true, WANTED_SYMBOL},
    {"entry", true, WANTED_SYMBOL},
    {"dependency-file", true, DEPENDENCY_FILE},
    {"gc-sections", false, GC_SECTIONS},
    {"defsym", true, HIDDEN_REFERENCE},
    {"wrap", true, HIDDEN_REFERENCE},
    {"undefined-glob", true, HIDDEN_REFERENCE},
    {"start-lib", false, START_LIBRARY},
    {"end-lib", false, END_LIBRARY},
    {"r", false, RELOCATABLE},
    {"relocatable", false, RELOCATABLE},
    {"allow-multiple-definition", false, MULTIPLE_DEFINITION},
    {"whole-archive", false, WHOLE_ARCHIVE},
    {"no-whole-archive", false, NO_WHOLE_ARCHIVE},
    {"Bstatic", false, STATIC},
    {"static", false, STATIC},
    {"dn", false, STATIC},
    {"non_shared", false, STATIC},
    {"Bdynamic", false, DYNAMIC},
    {"dy", false, DYNAMIC},
    {"call_shared", false, DYNAMIC},
    {"push-state", false, PUSH_STATE},
    {"pop-state", false, POP_STATE},
    {"o", true, OUTPUT},
    {"l", true, LIBRARY},
    {"L", true, LIBRARY_PATH},
    {"m", true, EMULATION},
    {"z", true, KEYWORD},
    {"T", true, SCRIPT},
    {"u", true, WANTED_SYMBOL},
    {"e", true, WANTED_SYMBOL},
};

/* These start with a slash or a dash, in any letter case, and their values follow a colon. */
static const struct linker_option microsoft_options[] = {
    {"out", true, OUTPUT},
    {"libpath", true, LIBRARY_PATH},
    {"defaultlib", true, LIBRARY},
    {"include", true, WANTED_SYMBOL},
    {"wholearchive", true, NAMED_WHOLE_ARCHIVE},
};

bool linker_is_microsoft(const char *path) {
    const char *name = path_basename(path);
    return text_starts_with(name, "lld-link") || strcasecmp(name, "link.exe") == 0;
}

/* Their values may name files, which are not inputs. */
static const char *const options_with_values[] = {"F",
                                                  "I",
                                                  "Map",
                                                  "R",
                                                  "Y",
                                                  "audit",
                                                  "auxiliary",
                                                  "b",
                                                  "call-graph-ordering-file",
                                                  "dT",
                                                  "default-script",
                                                  "depaudit",
                                                  "dynamic-linker",
                                                  "dynamic-list",
                                                  "exclude-libs",
                                                  "export-dynamic-symbol",
                                                  "export-dynamic-symbol-list",
                                                  "f",
                                                  "filter",
                                                  "fini",
                                                  "format",
                                                  "h",
                                                  "init",
                                                  "just-symbols",
                                                  "oformat",
                                                  "opt-remarks-filename",
                                                  "orphan-handling",
                                                  "out-implib",
                                                  "plugin",
                                                  "plugin-opt",
                                                  "reproduce",
                                                  "retain-symbols-file",
                                                  "rpath-link",
                                                  "soname",
                                                  "symbol-ordering-file",
                                                  "trace-symbol",
                                                  "version-script",
                                                  "y",
                                                  NULL};

/* Long options that would otherwise read as a letter with a joined value. */
static const char *const lookalikes[] = {
    "omagic",          "eh-frame-",   "emit-",        "enable-",     "end-",   "error-",
    "exclude-",        "export-",     "Tbss",         "Tdata",       "Tldata", "Trodata",
    "Ttext",           "undefined-",  "unique",       "unresolved-", "use-",   "oformat",
    "orphan-handling", "opt-remarks", "optimize-bb-", "out-implib",  "mmap-",  "merge-exidx",
    "mri-script",      "mllvm",       "max-cache-",   NULL};

static const struct linker_option *find_option(const char *word, const char **ret_value) {
    bool two_dashes = word[1] == '-';
    const char *name = word + 1 + two_dashes;
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        const char *rest = text_after(name, options[i].name);
        bool is_letter = !options[i].name[1];
        if (!rest || (is_letter && two_dashes))
            continue;
        if (*rest && (!options[i].has_value ||
                      (is_letter ? text_starts_with_one_of(name, lookalikes) : *rest != '=')))
            continue;
        *ret_value = *rest ? rest + !is_letter : NULL;
        return &options[i];
    }
    return NULL;
}

static struct linker_input input_here(const struct linker_line *line, const char *name,
                                      bool is_library) {
    return (struct linker_input){.name = name,
                                 .word = line->words.count - 1,
                                 .is_library = is_library,
                                 .whole_archive = line->whole_archive,
                                 .static_only = line->static_only,
                                 .is_lazy = line->is_lazy &&
                                            (line->is_for_device || !line->whole_archive)};
}

static void observe(struct arena *arena, struct linker_line *line, enum meaning meaning,
                    const char *value) {
    switch (meaning) {
    case SCRIPT:
        VEC_PUSH(arena, line->inputs, input_here(line, value, false));
        line->inputs.items[line->inputs.count - 1].is_script = true;
        break;
    case WANTED_SYMBOL:
        VEC_PUSH(arena, line->wanted_symbols, value);
        break;
    case DEPENDENCY_FILE:
        line->dependency_file = value;
        break;
    case NAMED_WHOLE_ARCHIVE:
        VEC_PUSH(arena, line->whole_archives, value);
        if (*value)
            VEC_PUSH(arena, line->inputs, input_here(line, value, false));
        break;
    case IRRELEVANT:
        break;
    case OUTPUT:
        line->output = value;
        if (!line->inputs.count)
            line->after_output = line->words.count;
        break;
    case LIBRARY:
        VEC_PUSH(arena, line->inputs, input_here(line, value, true));
        break;
    case LIBRARY_PATH:
        VEC_PUSH(arena, line->library_paths, value);
        break;
    case RUN_PATH:
        VEC_PUSH(arena, line->run_paths, value);
        break;
    case SYSROOT:
        line->sysroot = value;
        break;
    case EMULATION:
        line->emulation = value;
        break;
    case KEYWORD:
        line->allow_multiple_definition |= text_equal(value, "muldefs");
        line->collects_start_stop |= text_equal(value, "start-stop-gc");
        break;
    case HIDDEN_REFERENCE:
        line->has_hidden_references = true;
        break;
    case START_LIBRARY:
    case END_LIBRARY:
        line->is_lazy = meaning == START_LIBRARY;
        break;
    case GC_SECTIONS:
        line->collects_sections = true;
        break;
    case RELOCATABLE:
        line->relocatable = true;
        break;
    case MULTIPLE_DEFINITION:
        line->allow_multiple_definition = true;
        break;
    case WHOLE_ARCHIVE:
    case NO_WHOLE_ARCHIVE:
        line->whole_archive = meaning == WHOLE_ARCHIVE;
        break;
    case STATIC:
    case DYNAMIC:
        line->static_only = meaning == STATIC;
        break;
    case PUSH_STATE:
        VEC_PUSH(arena, line->pushed_states, input_here(line, "", false));
        break;
    case POP_STATE:
        if (line->pushed_states.count) {
            struct linker_input state = line->pushed_states.items[--line->pushed_states.count];
            line->whole_archive = state.whole_archive;
            line->static_only = state.static_only;
        }
        break;
    }
}

static bool observe_microsoft_option(struct arena *arena, struct linker_line *line,
                                     const char *word) {
    for (size_t i = 0; (*word == '/' || *word == '-') && i < COUNT_OF(microsoft_options); i++) {
        const struct linker_option *option = &microsoft_options[i];
        size_t size = strlen(option->name);
        if (strncasecmp(word + 1, option->name, size) != 0)
            continue;
        const char *rest = word + 1 + size;
        if (*rest == ':' || (!*rest && option->meaning == NAMED_WHOLE_ARCHIVE)) {
            observe(arena, line, option->meaning, rest + (*rest == ':'));
            return true;
        }
    }
    return false;
}

size_t linker_line_add(struct arena *arena, struct linker_line *line, struct words words,
                       size_t at) {
    const char *word = words.items[at];
    VEC_PUSH(arena, line->words, word);
    if ((line->is_microsoft || *word == '/') && observe_microsoft_option(arena, line, word))
        return 1;
    if (line->is_microsoft && *word == '-' && strchr(word, ':'))
        return 1;
    if (word[0] != '-') {
        VEC_PUSH(arena, line->inputs, input_here(line, word, false));
        return 1;
    }

    const char *value = NULL;
    const struct linker_option *option = find_option(word, &value);
    bool value_follows = option ? option->has_value && !value
                                : text_is_one_of(word + strspn(word, "-"), options_with_values);
    if (value_follows && at + 1 == words.count)
        return 1; /* the linker will complain */
    if (value_follows) {
        value = words.items[at + 1];
        VEC_PUSH(arena, line->words, value);
    }
    observe(arena, line, option ? option->meaning : IRRELEVANT, value ? value : "");
    return 1 + value_follows;
}
