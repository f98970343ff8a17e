/* Runs a command under a seccomp filter that has a listener, as some containers' managers do. The
 * kernel then lets no process below it have one of its own. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **words) {
    struct sock_filter allow_all = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    if (count < 2 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                &(struct sock_fprog){1, &allow_all}) < 0) {
        perror("seccomp");
        return 1;
    }
    /* The listener's descriptor closes on exec, so this process stays to hold it. */
    int status = 0;
    if (fork() != 0)
        return wait(&status) < 0 || status != 0;
    execv(words[1], words + 1);
    return 1;
}
