#include "daemon/toolchain.h"

#include "lib/base/file.h"
#include "lib/base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* A file could change again within the tick of its timestamps, and keep its identity. */
enum { SETTLING_S = 2 };

/* Each worker is linked so that it loads the libLLVM of its folder here. */
static const struct built_worker {
    uint32_t major;
    const char *library_dir;
} built_workers[] = {
#include "built_workers.inc"
};

static const char *worker_path(struct arena *arena, const struct installation *installation,
                               uint32_t major) {
    return text_format(arena, "%s/worker-%u", installation->worker_dir, major);
}

struct words toolchain_versions(struct arena *arena, const struct installation *installation) {
    struct words versions = {0};
    for (size_t i = 0; i < COUNT_OF(built_workers); i++)
        if (file_is_executable(worker_path(arena, installation, built_workers[i].major)))
            WORDS_ADD(arena, versions, text_format(arena, "%u", built_workers[i].major));
    return versions;
}

static int digest_program(struct store *store, struct arena *arena, const char *path,
                          struct digest *ret_digest) {
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return -errno;
    const char *identity = text_format(
        arena, "%ju %ju %jd %jd.%ld %jd.%ld", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino,
        (intmax_t)status.st_size, (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
        (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);

    /* When many links start at once, the first reads the file for all of them. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    int r = 0;
    if (!store_recall_file(store, path, identity, ret_digest)) {
        bool has_settled = time(NULL) - status.st_ctim.tv_sec >= SETTLING_S;
        r = digest_of_file(fd, ret_digest);
        if (r == 0 && has_settled)
            store_remember_file(store, path, identity, ret_digest);
    }
    pthread_mutex_unlock(&lock);
    return r;
}

static bool is_script(const char *path) {
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    char start[2];
    return fd >= 0 && read(fd, start, sizeof start) == sizeof start && !memcmp(start, "#!", 2);
}

static int digest_tool(struct store *store, const char *path, struct digest *ret_digest,
                       struct diag *diag) {
    struct digest file;
    int r = digest_program(store, diag->arena, path, &file);
    if (r < 0)
        return diag_error(diag, r, "cannot read %s: %s", path, strerror(-r));

    /* A script stays the same when the tool behind it is upgraded, but its answer does not. */
    const char *version = "";
    struct diag ignored = {.arena = diag->arena};
    if (is_script(path))
        process_capture(WORDS(path, "--version"), true, &version, &ignored);
    struct bytes pieces[] = {digest_bytes(&file), bytes_of(version)};
    *ret_digest = digest_of_pieces((struct bytes_list){.items = pieces, .count = COUNT_OF(pieces)});
    return 0;
}

static int digest_llvm(struct store *store, struct arena *arena, const char *worker,
                       const char *library, const char *callers_library,
                       struct digest *ret_digest) {
    /* The daemon counts too, since its planner decides what a shortcut stands for. */
    const char *paths[] = {"/proc/self/exe", worker, library};
    struct digest digests[COUNT_OF(paths)], callers;
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (digest_program(store, arena, paths[i], &digests[i]) < 0)
            return -ENOTSUP;
    if (*callers_library && (digest_program(store, arena, callers_library, &callers) < 0 ||
                             !digest_equal(&callers, &digests[2])))
        return -ENOTSUP;
    *ret_digest = digest_of((struct bytes){(const uint8_t *)digests, sizeof digests});
    return 0;
}

int toolchain_open(const struct installation *installation, struct store *store,
                   const struct toolchain_request *request, struct toolchain *ret_toolchain,
                   struct diag *diag) {
    struct arena *arena = diag->arena;
    struct toolchain toolchain = {.version = llvm_version_find(request->llvm_major),
                                  .worker = worker_path(arena, installation, request->llvm_major),
                                  .tools = request->tools};
    int r = -ENOTSUP;
    for (size_t i = 0; toolchain.version && i < COUNT_OF(built_workers); i++)
        if (built_workers[i].major == request->llvm_major)
            r = digest_llvm(store, arena, toolchain.worker,
                            text_format(arena, "%s/%s", built_workers[i].library_dir,
                                        toolchain.version->library),
                            request->llvm_library, &toolchain.fingerprint.llvm);
    for (size_t i = 0; r == 0 && i < TOOL_COUNT; i++)
        if (*request->tools.paths[i])
            r = digest_tool(store, request->tools.paths[i], &toolchain.fingerprint.tools[i], diag);
    if (r == 0)
        *ret_toolchain = toolchain;
    return r;
}
