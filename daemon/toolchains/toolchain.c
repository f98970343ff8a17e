#include "daemon/toolchains/toolchain.h"

#include "daemon/toolchains/script_version.h"
#include "lib/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* A file could change again within the tick of its timestamps, and keep its identity. */
enum { SETTLING_S = 2 };

static const char *identity_of(struct arena *arena, const struct stat *status) {
    return text_format(arena, "%ju %ju %jd %jd.%ld %jd.%ld", (uintmax_t)status->st_dev,
                       (uintmax_t)status->st_ino, (intmax_t)status->st_size,
                       (intmax_t)status->st_mtim.tv_sec, status->st_mtim.tv_nsec,
                       (intmax_t)status->st_ctim.tv_sec, status->st_ctim.tv_nsec);
}

static struct digest stamp_of(struct arena *arena, struct words paths, const char *version) {
    struct buffer text = {.arena = arena};
    VEC_EACH (path, paths) {
        struct stat status = {0};
        stat(*path, &status);
        buffer_printf(&text, "%s\n", identity_of(arena, &status));
    }
    buffer_append(&text, bytes_of(version));
    return digest_of(buffer_bytes(&text));
}

static int identify_program(struct store *store, struct arena *arena, const char *path,
                            struct digest *ret_digest) {
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return -errno;
    const char *identity = identity_of(arena, &status);

    /* When many links start at once, the first reads the file for all of them. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    int r = 0;
    if (!store || !store_recall_file(store, path, identity, ret_digest)) {
        bool has_settled = time(NULL) - status.st_ctim.tv_sec >= SETTLING_S;
        r = digest_file_quickly(fd, ret_digest);
        if (r == 0 && has_settled && store)
            store_remember_file(store, path, identity, ret_digest);
    }
    pthread_mutex_unlock(&lock);
    return r;
}

static enum outcome open_tool(struct store *store, struct toolchain *toolchain, size_t tool,
                              struct diag *diag) {
    const char *path = toolchain->tools.paths[tool], *version = script_version(diag->arena, path);
    if (!version)
        return OUTCOME_UNSUPPORTED;
    toolchain->stamps.tools[tool] = stamp_of(diag->arena, WORDS(path), version);
    struct digest file;
    int r = identify_program(store, diag->arena, path, &file);
    if (r < 0)
        return diag_error(diag, OUTCOME_FAILED, "cannot read %s: %s", path, strerror(-r));
    struct bytes pieces[] = {digest_bytes(&file), bytes_of(version)};
    toolchain->fingerprint.tools[tool] =
        digest_of_pieces((struct bytes_list){.items = pieces, .count = COUNT_OF(pieces)});
    return OUTCOME_DONE;
}

static enum outcome open_llvm(struct store *store, struct arena *arena, struct toolchain *toolchain,
                              const char *callers_library) {
    toolchain->stamps.llvm = stamp_of(arena, WORDS(toolchain->worker, toolchain->library), "");
    /* The daemon counts too, since its planner decides what a shortcut stands for. */
    const char *paths[] = {"/proc/self/exe", toolchain->worker, toolchain->library};
    struct digest digests[COUNT_OF(paths)], callers;
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (identify_program(store, arena, paths[i], &digests[i]) < 0)
            return OUTCOME_UNSUPPORTED;
    /* It is usually the same file by another path, which a new cache need not read twice. */
    struct digest ours = stamp_of(arena, WORDS(toolchain->library), ""),
                  theirs = stamp_of(arena, WORDS(callers_library), "");
    if (*callers_library && !digest_equal(&ours, &theirs) &&
        (identify_program(store, arena, callers_library, &callers) < 0 ||
         !digest_equal(&callers, &digests[2])))
        return OUTCOME_UNSUPPORTED;
    toolchain->fingerprint.llvm =
        digest_of((struct bytes){(const uint8_t *)digests, sizeof digests});
    return OUTCOME_DONE;
}

enum outcome toolchain_open(const struct installation *installation, struct store *store,
                            const struct toolchain_request *request,
                            struct toolchain *ret_toolchain, struct diag *diag) {
    struct arena *arena = diag->arena;
    const struct llvm_version *version = llvm_version_find(request->llvm_major);
    if (!version)
        return OUTCOME_UNSUPPORTED;
    struct toolchain toolchain = {version, installation_worker(arena, installation, version),
                                  installation_library(arena, installation, version),
                                  request->tools};
    enum outcome outcome = open_llvm(store, arena, &toolchain, request->llvm_library);
    for (size_t i = 0; outcome == OUTCOME_DONE && i < TOOL_COUNT; i++)
        if (*request->tools.paths[i])
            outcome = open_tool(store, &toolchain, i, diag);
    if (outcome == OUTCOME_DONE)
        *ret_toolchain = toolchain;
    return outcome;
}

struct toolchain toolchain_copy(struct arena *arena, const struct toolchain *toolchain) {
    struct toolchain copy = *toolchain;
    copy.worker = text_clone(arena, copy.worker);
    copy.library = text_clone(arena, copy.library);
    for (size_t i = 0; i < TOOL_COUNT; i++)
        copy.tools.paths[i] = text_clone(arena, copy.tools.paths[i]);
    return copy;
}

bool toolchain_is_current(const struct toolchain *toolchain, uint32_t tools) {
    AUTO_ARENA struct arena arena = {0};
    struct digest stamp = stamp_of(&arena, WORDS(toolchain->worker, toolchain->library), "");
    bool is_current = digest_equal(&stamp, &toolchain->stamps.llvm);
    for (size_t i = 0; is_current && i < TOOL_COUNT; i++) {
        const char *path = toolchain->tools.paths[i];
        if (!(tools & TOOL_BIT(i)))
            continue;
        const char *version = script_version(&arena, path);
        if (!version)
            return false;
        stamp = stamp_of(&arena, WORDS(path), version);
        is_current = digest_equal(&stamp, &toolchain->stamps.tools[i]);
    }
    return is_current;
}
