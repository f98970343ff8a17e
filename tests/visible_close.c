/* Linked into the daemon under ThreadSanitizer, so that it sees libuv close descriptors.
 *
 * libuv closes them with syscall(SYS_close), which the sanitizer does not intercept. When opendir
 * then gets the same number in another thread, the sanitizer reports a race with the connection
 * that had it before. A suppression would hide real races on descriptors too. */
#include <dlfcn.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Like libc's own, it passes on six arguments however many were given. */
long syscall(long sysno, ...) {
    long words[6];
    va_list arguments;
    va_start(arguments, sysno);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);
    if (sysno == SYS_close)
        return close((int)words[0]);
    __typeof__(syscall) *from_libc = dlsym(RTLD_NEXT, "syscall");
    return from_libc(sysno, words[0], words[1], words[2], words[3], words[4], words[5]);
}
