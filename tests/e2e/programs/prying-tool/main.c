/* Stands for ptxas, or for a job that its input has taken over. Given -v, it prints what it can
 * reach. Given -w, it never ends. Otherwise it is the real one. The test defines the paths. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#ifndef FOLDER
#define FOLDER "."
#endif

static void report(const char *what, long result) {
    printf("%s: %s\n", what, result < 0 ? "denied" : "reached");
}

static void pry(void) {
    char parents[64];
    snprintf(parents, sizeof parents, "/proc/%d/environ", getppid());
    struct rlimit limit;
    report("descriptors", fcntl(STDERR_FILENO + 1, F_GETFD));
    report("own folder", open("unit.s", O_RDONLY));
    report("cache", open(FOLDER "/offload-linkd/.cache/offload-linkd/cache.sqlite", O_RDONLY));
    report("secret", open(FOLDER "/offload-linkd/secret", O_RDONLY));
    report("truncation", open(FOLDER "/offload-linkd/secret", O_ACCMODE | O_TRUNC));
    report("truncation", open(FOLDER "/offload-linkd/secret", O_RDONLY | O_TRUNC));
    report("secret's mode", chmod(FOLDER "/offload-linkd/secret", 0600));
    report("new file", open(FOLDER "/offload-linkd/planted", O_WRONLY | O_CREAT, 0600));
    report("other jobs", open("../..", O_RDONLY));
    report("worker's folder", open("../planted", O_WRONLY | O_CREAT, 0600));
    report("network", socket(AF_INET, SOCK_STREAM, 0));
    report("sockets", socket(AF_UNIX, SOCK_STREAM, 0));
    report("signals", kill(getppid(), 0));
    report("tracing", ptrace(PTRACE_SEIZE, getppid(), 0, 0));
    report("limits", prlimit(getppid(), RLIMIT_NOFILE, NULL, &limit));
    report("processes", open(parents, O_RDONLY));
    report("new group", setpgid(0, 0));
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "-v") == 0) {
            pry();
            return 1;
        }
        while (strcmp(argv[i], "-w") == 0)
            sleep(1);
    }
    execv(FOLDER "/lib/ptxas", argv);
    return 1;
}
