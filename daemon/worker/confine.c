#include "daemon/worker/confine.h"

#include "lib/base/file.h"
#include "lib/base/loader.h"
#include "lib/targets/tool.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Every other call fails as if the kernel lacked it, which libraries cope with. Landlock does not
 * cover a file's mode, owner, times or locks, so no call here changes those. */
static const char allowed_calls[] =
    "access arch_prctl brk clock_getres clock_gettime clock_nanosleep close close_range dup dup2 "
    "dup3 execve exit exit_group faccessat faccessat2 fallocate fstat fstatfs ftruncate futex "
    "getcwd getdents64 getegid geteuid getgid getpid getppid getrandom getrlimit getrusage gettid "
    "gettimeofday getuid lseek lstat madvise memfd_create mmap mprotect mremap munmap nanosleep "
    "newfstatat pipe pipe2 poll ppoll pread64 pwrite64 read readlink readlinkat readv "
    "rename renameat restart_syscall rseq rt_sigaction rt_sigprocmask rt_sigreturn "
    "sched_getaffinity sched_yield sendmsg sendto set_robust_list set_tid_address sigaltstack stat "
    "statx "
    "sysinfo time times umask uname unlink unlinkat vfork wait4 waitid write writev";

static struct sock_fprog filter;

/* Landlock's first version sees an opening only if it is to read or write, and a truncation only
 * as part of writing. */
static int allow_opening(scmp_filter_ctx context, int call, unsigned flags_at) {
    static const struct {
        scmp_datum_t mask, flags;
    } ways[] = {{O_ACCMODE | O_TRUNC, O_RDONLY}, {O_ACCMODE, O_WRONLY}, {O_ACCMODE, O_RDWR}};
    int r = 0;
    for (size_t i = 0; r == 0 && i < COUNT_OF(ways); i++)
        r = seccomp_rule_add(context, SCMP_ACT_ALLOW, call, 1,
                             SCMP_CMP(flags_at, SCMP_CMP_MASKED_EQ, ways[i].mask, ways[i].flags));
    return r;
}

static int add_rules(scmp_filter_ctx context, struct arena *arena) {
    static const int harmless_controls[] = {F_DUPFD, F_DUPFD_CLOEXEC, F_GETFD,    F_SETFD,
                                            F_GETFL, F_ADD_SEALS,     F_GET_SEALS};
    enum {
        NAMESPACES = CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER |
                     CLONE_NEWPID | CLONE_NEWNET
    };
    struct words names = text_split(arena, allowed_calls, " ");
    int r = seccomp_rule_add(context, SCMP_ACT_ALLOW, SCMP_SYS(clone), 1,
                             SCMP_A0(SCMP_CMP_MASKED_EQ, NAMESPACES | CLONE_PARENT, 0));
    if (r == 0)
        r = seccomp_rule_add(context, SCMP_ACT_ALLOW, SCMP_SYS(prlimit64), 1,
                             SCMP_A0(SCMP_CMP_EQ, 0, 0));
    if (r == 0)
        r = allow_opening(context, SCMP_SYS(open), 1);
    if (r == 0)
        r = allow_opening(context, SCMP_SYS(openat), 2);
    for (size_t i = 0; r == 0 && i < COUNT_OF(harmless_controls); i++)
        r = seccomp_rule_add(context, SCMP_ACT_ALLOW, SCMP_SYS(fcntl), 1,
                             SCMP_A1(SCMP_CMP_EQ, (scmp_datum_t)harmless_controls[i], 0));
    for (size_t i = 0; r == 0 && i < names.count; i++)
        r = seccomp_rule_add(context, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(names.items[i]),
                             0);
    return r;
}

int confine_prepare(struct diag *diag) {
    static struct arena arena;
    scmp_filter_ctx context = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
    AUTO_CLOSE int fd = memfd_create("filter", MFD_CLOEXEC);
    struct bytes program = {0};
    int r = context && fd >= 0 ? add_rules(context, diag->arena) : -ENOSYS;
    if (r == 0)
        r = seccomp_export_bpf(context, fd);
    if (r == 0)
        r = lseek(fd, 0, SEEK_SET) < 0 ? -errno : file_read_fd(&arena, fd, &program);
    seccomp_release(context);
    filter = (struct sock_fprog){(unsigned short)(program.size / sizeof(struct sock_filter)),
                                 (struct sock_filter *)program.data};
    return r < 0 ? diag_error(diag, r, "cannot build a seccomp filter: %s", strerror(-r)) : 0;
}

/* The rights of Landlock's first version. Later ones add only what the filter refuses anyway. */
#define ALL_RIGHTS ((LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1)
#define TO_RUN (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_EXECUTE)
#define TO_WORK_IN                                                                                 \
    (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_READ_DIR |  \
     LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_REMOVE_FILE)

/* A path that is missing just stays out of reach. */
static void allow(int ruleset, const char *path, uint64_t rights) {
    AUTO_CLOSE int fd = open(path, O_PATH | O_CLOEXEC);
    struct landlock_path_beneath_attr rule = {rights, fd};
    if (fd >= 0)
        syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
}

static int restrict_files(struct words tools, struct arena *arena) {
    static const char *const libraries[] = {"/lib",       "/lib64",         "/usr/lib",
                                            "/usr/lib64", "/usr/local/lib", "/etc/ld.so.cache"};
    struct landlock_ruleset_attr handled = {ALL_RIGHTS};
    AUTO_CLOSE int ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    if (ruleset < 0)
        return -errno;
    allow(ruleset, ".", TO_WORK_IN);
    allow(ruleset, "/proc/cpuinfo", LANDLOCK_ACCESS_FS_READ_FILE); /* LTO sizes its threads by it */
    for (size_t i = 0; tools.count && i < COUNT_OF(libraries); i++)
        allow(ruleset, libraries[i], TO_RUN);
    /* Without this, a tool's malloc would not use huge pages. */
    if (tools.count)
        allow(ruleset, "/sys/kernel/mm/transparent_hugepage", LANDLOCK_ACCESS_FS_READ_FILE);
    VEC_EACH (tool, tools) {
        const char *real = path_real(arena, *tool);
        allow(ruleset, *tool, TO_RUN);
        struct words loaded = {0};
        if (tool_is_linker(*tool))
            loader_list(arena, *tool, true, &loaded);
        VEC_EACH (library, loaded)
            allow(ruleset, *library, TO_RUN);
        if (real)
            allow(ruleset, text_format(arena, "%s/../lib", path_dirname(arena, real)), TO_RUN);
    }
    return syscall(SYS_landlock_restrict_self, ruleset, 0) < 0 ? -errno : 0;
}

int confine_process(struct words tools, struct diag *diag) {
    int r =
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ? -errno : restrict_files(tools, diag->arena);
    if (r < 0)
        return diag_error(
            diag, r,
            "cannot use Landlock, which needs Linux 5.13 with landlock in its lsm= list: %s",
            strerror(-r));
    /* A job holds no secret, so it need not pay for the mitigation of speculation. */
    if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &filter) < 0)
        return diag_error(diag, -ENOSYS, "cannot use seccomp filters: %s", strerror(errno));
    return 0;
}
