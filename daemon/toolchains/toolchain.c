#include "daemon/toolchains/toolchain.h"

#include "daemon/toolchains/file_stamp.h"
#include "daemon/toolchains/linker_files.h"
#include "daemon/toolchains/tool_survey.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/config/added.h"
#include "proto/release.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

static int identify_program(struct store *store, struct arena *arena, const char *path,
                            struct digest *ret_digest) {
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return -errno;
    const char *identity = file_stamp(arena, &status);

    /* When many links start at once, the first reads the file for all of them. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    AUTO_LOCK(&lock);
    int r = 0;
    if (!store || !store_recall_file(store, path, identity, ret_digest)) {
        bool has_settled = file_stamp_has_settled(&status);
        r = digest_file_quickly(fd, ret_digest);
        if (r == 0 && has_settled && store)
            store_remember_file(store, path, identity, ret_digest);
    }
    return r;
}

/* Gives one digest for the files' contents, in order, and for `text`. */
static int identify_files(struct store *store, struct arena *arena, struct words paths,
                          const char *text, struct digest *ret_digest) {
    struct buffer all = {.arena = arena};
    VEC_EACH (path, paths) {
        struct digest digest;
        int r = identify_program(store, arena, *path, &digest);
        if (r < 0)
            return r;
        buffer_append(&all, digest_bytes(&digest));
    }
    buffer_append(&all, bytes_of(text));
    *ret_digest = digest_of(buffer_bytes(&all));
    return 0;
}

static struct words files_of_tool(struct arena *arena, const struct toolchain *toolchain,
                                  size_t tool, const struct tool_survey *survey) {
    struct words files = {0};
    words_append(arena, &files, survey->behind);
    words_append(arena, &files, toolchain->tool_files[tool]);
    return files;
}

/* An added worker was tried against the linker that ran then. The shim sees if one of that linker's
 * files has changed, but not if a stub has come to lead to another. */
static bool has_left_added_linker(struct arena *arena, const char *folder,
                                  const struct tool_survey *survey) {
    struct added_toolchain added;
    if (!survey->starts_others || !added_read(arena, folder, &added))
        return false;
    struct words noted = {0};
    VEC_EACH (file, added.files)
        VEC_PUSH(arena, noted, file->path);
    VEC_EACH (file, survey->behind)
        if (!words_contain(noted, *file))
            return true;
    return false;
}

static enum outcome open_tool(struct store *store, struct toolchain *toolchain, size_t tool,
                              struct diag *diag) {
    struct arena *arena = diag->arena;
    const char *path = toolchain->tools.paths[tool];
    struct digest before = file_stamp_all(arena, WORDS(path), "");
    struct tool_survey survey = {.version = ""};
    const char *fault =
        tool_table[tool].is_linker ? linker_files(arena, path, &toolchain->tool_files[tool]) : NULL;
    if (!fault)
        fault = tool_survey(arena, store, path, toolchain->confiner, &survey);
    /* The user's own daemon, which confines nothing, may yet be able to tell. */
    if (toolchain->confiner && fault)
        return OUTCOME_DECLINED;
    /* A Slurm node has no store, and may have the toolchain at another path. */
    if (!fault && store && *toolchain->added && tool_table[tool].is_linker &&
        has_left_added_linker(arena, toolchain->added, &survey))
        return OUTCOME_UNSUPPORTED;
    WORDS_ADD(arena, toolchain->tool_files[tool], path);
    toolchain->leads_elsewhere[tool] = survey.starts_others || survey.behind.count;

    struct words files = files_of_tool(arena, toolchain, tool, &survey);
    toolchain->stamps.tools[tool] = file_stamp_all(arena, files, survey.version);
    struct digest after = file_stamp_all(arena, WORDS(path), "");
    /* The survey may then have been of another file than the stamp. */
    if (!digest_equal(&before, &after))
        return OUTCOME_TOOLCHAIN_CHANGED;
    if (fault)
        return diag_error(diag, OUTCOME_UNSUPPORTED, "whose %s %s", path, fault);
    int r =
        identify_files(store, arena, files, survey.version, &toolchain->fingerprint.tools[tool]);
    return r < 0 ? diag_error(diag, OUTCOME_FAILED, "cannot read %s: %s", path, strerror(-r))
                 : OUTCOME_DONE;
}

/* `keyed` are the files that decide what the worker's jobs give, beside our own source. */
static enum outcome open_llvm(struct store *store, struct arena *arena, struct toolchain *toolchain,
                              struct words keyed, struct bytes static_digest) {
    words_append(arena, &toolchain->llvm_files, keyed);
    WORDS_ADD(arena, toolchain->llvm_files, toolchain->worker);
    toolchain->stamps.llvm = file_stamp_all(arena, toolchain->llvm_files, "");
    const char *ours =
        text_format(arena, "%s %s", job_source_version, text_in_hex(arena, static_digest));
    return file_is_executable(toolchain->worker) &&
                   identify_files(store, arena, keyed, ours, &toolchain->fingerprint.llvm) == 0
               ? OUTCOME_DONE
               : OUTCOME_UNSUPPORTED;
}

static bool have_same_contents(struct store *store, struct arena *arena, const char *one,
                               const char *other) {
    /* It is usually the same file by another path, which a new cache need not read twice. */
    struct digest a = file_stamp_all(arena, WORDS(one), ""),
                  b = file_stamp_all(arena, WORDS(other), "");
    return digest_equal(&a, &b) ||
           (identify_program(store, arena, one, &a) == 0 &&
            identify_program(store, arena, other, &b) == 0 && digest_equal(&a, &b));
}

static enum outcome open_built_in(const struct installation *installation, struct store *store,
                                  struct arena *arena, const char *callers_library,
                                  struct toolchain *toolchain) {
    const struct llvm_version *version = llvm_version_find(toolchain->llvm_major);
    if (!version)
        return OUTCOME_UNSUPPORTED;
    const char *library = installation_library(arena, installation, version);
    const char *lld =
        text_format(arena, "%s/lld-%u.sha256", installation->worker_dir, version->major);
    toolchain->worker = installation_worker(arena, installation, version);
    enum outcome outcome =
        open_llvm(store, arena, toolchain, WORDS(library, lld), (struct bytes){0});
    return !*callers_library || have_same_contents(store, arena, library, callers_library)
               ? outcome
               : OUTCOME_UNSUPPORTED;
}

/* The shim has checked that the toolchain is still the one that was added. A Slurm node cannot, but
 * its results count only if its keys are the daemon's. */
static enum outcome open_added(struct store *store, struct arena *arena,
                               struct toolchain *toolchain) {
    struct added_toolchain added;
    if (!added_read(arena, toolchain->added, &added) ||
        !text_equal(added.job_source, job_source_version))
        return OUTCOME_UNSUPPORTED;
    WORDS_ADD(arena, toolchain->llvm_files, added_backend(arena, toolchain->added));
    return open_llvm(store, arena, toolchain, WORDS(added.llvm_file), added.static_digest);
}

enum outcome toolchain_open(const struct installation *installation, struct store *store,
                            const struct toolchain_request *request, bool is_shared,
                            struct toolchain *ret_toolchain, struct diag *diag) {
    struct arena *arena = diag->arena;
    struct toolchain toolchain = {request->llvm_major, installation->plain_worker, request->added,
                                  request->tools,
                                  .confiner = is_shared ? installation->plain_worker : NULL};
    enum outcome outcome =
        *request->added ? open_added(store, arena, &toolchain)
        : request->llvm_major
            ? open_built_in(installation, store, arena, request->llvm_library, &toolchain)
            : open_llvm(store, arena, &toolchain, (struct words){0}, (struct bytes){0});
    for (size_t i = 0; outcome == OUTCOME_DONE && i < TOOL_COUNT; i++)
        if (*request->tools.paths[i])
            outcome = open_tool(store, &toolchain, i, diag);
    if (outcome == OUTCOME_DONE)
        *ret_toolchain = toolchain;
    return outcome;
}

struct words toolchain_worker_command(struct arena *arena, const struct toolchain *toolchain) {
    struct words command = {0};
    WORDS_ADD(arena, command, toolchain->worker);
    if (*toolchain->added)
        WORDS_ADD(arena, command, "--backend", added_backend(arena, toolchain->added));
    return command;
}

static struct words clone_words(struct arena *arena, struct words words) {
    struct words copy = {0};
    VEC_EACH (word, words)
        WORDS_ADD(arena, copy, text_clone(arena, *word));
    return copy;
}

struct toolchain toolchain_copy(struct arena *arena, const struct toolchain *toolchain) {
    struct toolchain copy = *toolchain;
    copy.worker = text_clone(arena, copy.worker);
    copy.added = text_clone(arena, copy.added);
    copy.confiner = copy.confiner ? text_clone(arena, copy.confiner) : NULL;
    copy.llvm_files = clone_words(arena, copy.llvm_files);
    for (size_t i = 0; i < TOOL_COUNT; i++) {
        copy.tools.paths[i] = text_clone(arena, copy.tools.paths[i]);
        copy.tool_files[i] = clone_words(arena, copy.tool_files[i]);
    }
    return copy;
}

bool toolchain_is_current(const struct toolchain *toolchain, uint32_t tools) {
    AUTO_ARENA struct arena arena = {0};
    struct digest stamp = file_stamp_all(&arena, toolchain->llvm_files, "");
    bool is_current = digest_equal(&stamp, &toolchain->stamps.llvm);
    for (size_t i = 0; is_current && i < TOOL_COUNT; i++) {
        if (!(tools & TOOL_BIT(i)))
            continue;
        struct tool_survey survey = {.version = ""};
        if (toolchain->leads_elsewhere[i] &&
            tool_survey(&arena, NULL, toolchain->tools.paths[i], toolchain->confiner, &survey))
            return false;
        stamp =
            file_stamp_all(&arena, files_of_tool(&arena, toolchain, i, &survey), survey.version);
        is_current = digest_equal(&stamp, &toolchain->stamps.tools[i]);
    }
    return is_current;
}
