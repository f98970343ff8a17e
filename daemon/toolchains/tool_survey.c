#include "daemon/toolchains/tool_survey.h"

#include "daemon/toolchains/file_stamp.h"
#include "daemon/toolchains/linker_files.h"
#include "daemon/toolchains/process_files.h"
#include "daemon/toolchains/watched_run.h"
#include "lib/base/file.h"
#include "lib/base/loader.h"

#include <stdlib.h>
#include <string.h>

#define NO_VERSION "does not succeed at --version, in 20 s and with no environment"
#define UNWATCHED                                                                                  \
    "does not succeed at --version by itself, and this system does not let us watch what it runs"
#define UNKNOWN_CODE "runs code that is in no file that we can read"
#define HIDDEN_WORK "is a script that gives its arguments to no program that we can see"

/* Machines that differ only in these should share their results. */
static bool is_language_runtime(const char *path) {
    static const char *const names[] = {"ld",      "ld64",      "libc",     "libc++", "libc++abi",
                                        "libdl",   "libgcc_s",  "libm",     "librt",  "libpthread",
                                        "libutil", "libstdc++", "libunwind"};
    const char *name = path_basename(path);
    for (size_t i = 0; strstr(name, ".so") && i < COUNT_OF(names); i++) {
        const char *rest = text_after(name, names[i]);
        if (rest && (text_starts_with(rest, ".so") || text_starts_with(rest, "-2.") ||
                     text_starts_with(rest, "-linux")))
            return true;
    }
    return false;
}

static int compare_by_name(const void *a, const void *b) {
    const char *one = *(const char *const *)a, *other = *(const char *const *)b;
    int order = strcmp(path_basename(one), path_basename(other));
    return order ? order : strcmp(one, other);
}

/* A stub or script could answer --version by itself. It cannot do so for a command that is like a
 * job's, though that fails for want of its input. */
static void add_run_like_a_job(struct arena *arena, const char *path, struct watched_run *run) {
    struct watched_run job =
        watched_run(arena, tool_command(arena, path, WORDS("-o", "output", "input")), NULL);
    words_append(arena, &run->files, job.files);
    run->starts_others |= job.starts_others;
    run->hands_on |= job.hands_on;
    run->has_unknown_code |= job.has_unknown_code || !job.output;
}

static const char *watch(struct arena *arena, const char *path, const char *confiner,
                         struct watched_run *run) {
    bool is_script = script_is_at(path);
    *run = confiner ? watched_run(arena, WORDS(confiner, "--try", path), confiner)
                    : watched_run(arena, tool_version_command(arena, path), NULL);
    if (run->was_unwatched && (!run->succeeded || is_script))
        return UNWATCHED;
    /* A complaint would stay the same across an upgrade. */
    if (!run->succeeded)
        return NO_VERSION;
    if (run->was_unwatched)
        return loader_list(arena, path, true, &run->files) ? NULL : UNKNOWN_CODE;
    if (!run->hands_on && !confiner)
        add_run_like_a_job(arena, path, run);
    if (!run->hands_on && is_script)
        return HIDDEN_WORK;
    return run->has_unknown_code || !run->files.count ? UNKNOWN_CODE : NULL;
}

/* Leaves out of what ran the files that the key has anyway. */
static const char *list_behind(struct arena *arena, const char *path, struct words ran,
                               struct words *ret_behind) {
    struct words known = {0}, all = {0};
    const char *real = path_real(arena, path);
    const char *fault = tool_is_linker(path) ? linker_files(arena, path, &known) : NULL;
    WORDS_ADD(arena, known, real ? real : path);
    VEC_EACH (file, ran) {
        struct words named = {0};
        /* A script that is behind a linker is held to the rules for a linker that is one. */
        if (!fault && tool_is_linker(path) && !words_contain(known, *file) && script_is_at(*file))
            fault = linker_files(arena, *file, &named);
        VEC_PUSH(arena, all, *file);
        words_append(arena, &all, named);
    }
    VEC_EACH (file, all)
        if (!is_language_runtime(*file) && !words_contain(known, *file) &&
            !words_contain(*ret_behind, *file))
            VEC_PUSH(arena, *ret_behind, *file);
    VEC_SORT(*ret_behind, compare_by_name);
    return fault;
}

const char *tool_survey(struct arena *arena, struct store *store, const char *path,
                        const char *confiner, struct tool_survey *ret_survey) {
    *ret_survey = (struct tool_survey){.version = ""};
    struct stat status = {0}, after = {0};
    stat(path, &status);
    /* The store remembers digests by path, and no path is like this one. */
    const char *fact = text_format(arena, "does its own work: %s", path);
    const char *stamp = file_stamp(arena, &status);
    if (store && store_recall_file(store, fact, stamp, &(struct digest){0}))
        return NULL;

    bool has_settled = file_stamp_has_settled(&status);
    struct watched_run run;
    const char *fault = watch(arena, path, confiner, &run);
    if (!fault)
        fault = list_behind(arena, path, run.files, &ret_survey->behind);
    if (fault)
        return fault;
    ret_survey->starts_others = run.starts_others;
    ret_survey->version = script_is_at(path) ? run.output : "";
    stat(path, &after);
    if (store && !run.starts_others && !ret_survey->behind.count && has_settled &&
        text_equal(stamp, file_stamp(arena, &after)))
        store_remember_file(store, fact, stamp, &(struct digest){0});
    return NULL;
}
