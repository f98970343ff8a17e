/* Runs the program "real" in its own folder, as the tools of ROCm's Python wheels run theirs. It
 * adds the last word of each call to the file "calls" there. Macros make it do so in other ways. */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *beside_us(const char *name) {
    static char path[PATH_MAX];
    ssize_t size = readlink("/proc/self/exe", path, sizeof path - NAME_MAX);
    path[size > 0 ? size : 0] = '\0';
    char *slash = strrchr(path, '/');
    snprintf(slash ? slash + 1 : path, NAME_MAX, "%s", name);
    return path;
}

int main(int count, char **words) {
    FILE *calls = fopen(beside_us("calls"), "a");
    if (calls) {
        fprintf(calls, "%s\n", words[count - 1]);
        fclose(calls);
    }
#ifdef TELLS_ITS_OWN_VERSION
    if (strcmp(words[count - 1], "--version") == 0)
        return puts("a stub") < 0;
#endif
#ifdef LOADS
    /* Here the work is a library's, which goes on to the real tool only for a job. */
    void *library = dlopen(beside_us("work.so"), RTLD_NOW);
    if (!library || strcmp(words[count - 1], "--version") == 0 ||
        strcmp(words[count - 1], "input") == 0)
        return !library;
#endif
#ifdef FORKS
    int status = 0;
    if (fork() != 0)
        return wait(&status) < 0 || status != 0;
#endif
    execv(beside_us("real"), words);
    return 1;
}
