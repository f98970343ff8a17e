#include "proto/endpoint.h"

#include "lib/base/file.h"
#include "lib/config/ownership.h"
#include "proto/frame.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/un.h>
#include <unistd.h>

/* Both guard moments of work, so a longer wait means a process that has been stopped. */
enum { LOCK_TIMEOUT_MS = 3000, PROBE_TIMEOUT_S = 3 };

enum { USUAL_STACK_BYTES = 8 << 20 };

/* After su, or in a batch job, the variable may name a folder that is not ours or not there. */
static const char *socket_folder(struct arena *arena) {
    const char *runtime_dir = getenv("XDG_RUNTIME_DIR");
    struct stat status;
    bool usable = runtime_dir && runtime_dir[0] == '/' && stat(runtime_dir, &status) == 0 &&
                  status.st_uid == geteuid();
    return usable ? text_format(arena, "%s/offload-linkd", runtime_dir)
                  : text_format(arena, "/tmp/offload-linkd-%u", geteuid());
}

const char *endpoint_service_path(struct arena *arena, const struct settings *settings,
                                  enum service_kind kind) {
    if (kind == SYSTEM_SERVICE)
        return settings->socket ? NULL : settings->system_socket;
    /* It would not have this build's settings, and would be outside a Slurm job's limits. */
    if (settings->socket || settings->environment_shapes_daemon || getenv("SLURM_JOB_ID"))
        return NULL;
    return text_format(arena, "%s/socket", socket_folder(arena));
}

/* A daemon inherits these, and they could fail the links of a build that does not have them. */
static uint64_t hash_of_limits(void) {
    static const unsigned resources[] = {RLIMIT_STACK, RLIMIT_AS, RLIMIT_DATA, RLIMIT_FSIZE,
                                         RLIMIT_CPU};
    rlim_t values[COUNT_OF(resources)];
    for (size_t i = 0; i < COUNT_OF(resources); i++) {
        struct rlimit limit = {0};
        getrlimit(resources[i], &limit);
        /* Make and compilers raise the stack's, as every worker does for itself. */
        values[i] = resources[i] == RLIMIT_STACK && limit.rlim_cur > USUAL_STACK_BYTES
                        ? USUAL_STACK_BYTES
                        : limit.rlim_cur;
    }
    return bytes_hash((struct bytes){(const uint8_t *)values, sizeof values});
}

const char *endpoint_path(struct arena *arena, const struct settings *settings,
                          const struct installation *installation) {
    if (settings->socket)
        return settings->socket;

    struct stat build = {0}, mounts = {0};
    stat(installation->daemon, &build);
    stat("/proc/self/ns/mnt", &mounts);
    const char *slurm_job = getenv("SLURM_JOB_ID");
    const char *identity = text_format(
        arena, "%s %ju %jd.%ld %ju %ju %s %s", installation->daemon, (uintmax_t)build.st_ino,
        (intmax_t)build.st_mtim.tv_sec, build.st_mtim.tv_nsec, (uintmax_t)mounts.st_ino,
        (uintmax_t)hash_of_limits(), slurm_job ? slurm_job : "",
        words_join(arena, settings_daemon_environment(arena, settings), "\n"));
    return text_format(arena, "%s/%016" PRIx64 ".sock", socket_folder(arena),
                       bytes_hash(bytes_of(identity)));
}

struct words endpoint_list_defaults(struct arena *arena) {
    const char *folder = socket_folder(arena);
    struct words paths = {0};
    DIR *listing = file_is_ours_alone(folder) ? opendir(folder) : NULL;
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (text_ends_with(entry->d_name, ".sock"))
            VEC_PUSH(arena, paths, text_format(arena, "%s/%s", folder, entry->d_name));
    if (listing)
        closedir(listing);
    return paths;
}

struct ucred endpoint_peer(int fd) {
    struct ucred peer = {-1, (uid_t)-1, (gid_t)-1};
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    return peer;
}

static bool is_trusted(uid_t user) {
    if (user == geteuid() || user == 0)
        return true;
    const struct passwd *service = getpwnam(SERVICE_USER);
    return service && user == service->pw_uid;
}

static int open_socket(const char *path, struct sockaddr_un *ret_address) {
    *ret_address = (struct sockaddr_un){.sun_family = AF_UNIX};
    size_t size = strlen(path) + 1;
    if (size > sizeof ret_address->sun_path)
        return -ENAMETOOLONG;
    memcpy(ret_address->sun_path, path, size);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return fd < 0 ? -errno : fd;
}

int endpoint_connect(const char *path, uint64_t timeout_s) {
    struct sockaddr_un address;
    AUTO_CLOSE int fd = open_socket(path, &address);
    if (fd < 0)
        return fd;
    frame_set_timeout(fd, timeout_s);
    if (connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        return errno == EAGAIN ? -ETIMEDOUT : -errno;
    return is_trusted(endpoint_peer(fd).uid) ? file_take(&fd) : -EPERM;
}

/* The kernel drops the lock with its holder, so none is ever stale. */
static int lock_name(struct arena *arena, const char *path) {
    AUTO_CLOSE int fd =
        open(text_format(arena, "%s.lock", path), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd < 0)
        return -errno;
    for (int waited_ms = 0; flock(fd, LOCK_EX | LOCK_NB) < 0; waited_ms++) {
        if (errno != EWOULDBLOCK || waited_ms == LOCK_TIMEOUT_MS)
            return -errno;
        usleep(1000);
    }
    return file_take(&fd);
}

int endpoint_listen(struct arena *arena, const char *path) {
    struct sockaddr_un address;
    AUTO_CLOSE int fd = open_socket(path, &address);
    int r = fd < 0 ? fd : file_make_directories(arena, path_dirname(arena, path));
    if (fd < 0 || r < 0)
        return r;
    if (!file_is_ours_alone(path_dirname(arena, path)))
        return file_exists(path_dirname(arena, path)) ? -ENOTDIR : -EPERM;
    if (ownership_fault_above(arena, path_dirname(arena, path)))
        return -EPERM;
    AUTO_CLOSE int lock = lock_name(arena, path);
    if (lock < 0)
        return lock;

    AUTO_CLOSE int probe = endpoint_connect(path, PROBE_TIMEOUT_S);
    if (probe >= 0 || probe == -EPERM)
        return -EADDRINUSE;
    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISSOCK(status.st_mode))
        return -ENOTSOCK;
    unlink(path);
    /* On Linux the socket's own mode becomes that of the file, with no moment in between. */
    if (fchmod(fd, 0600) < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
        listen(fd, SOMAXCONN) < 0)
        return -errno;
    return file_take(&fd);
}

const char *endpoint_describe_exposure(struct arena *arena, const char *path) {
    const char *above = ownership_fault_above(arena, path_dirname(arena, path));
    return above ? above
                 : text_format(arena, "another user owns or can write to the folder of %s", path);
}

uint64_t endpoint_inode(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0 ? status.st_ino : 0;
}

void endpoint_remove(struct arena *arena, const char *path, uint64_t inode) {
    AUTO_CLOSE int lock = lock_name(arena, path);
    if (lock >= 0 && endpoint_inode(path) == inode)
        unlink(path);
}
