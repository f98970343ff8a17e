/* Loads a program that was linked as a shared library, and calls its main. The program's calls to
 * the HIP or OpenMP runtime bind to the functions in runtime/.
 *
 * runtime/ finds the device image and turns those calls into launches. device/ loads the image,
 * sets up each launch as the hardware would, and schedules its waves. isa/ decodes and executes
 * their instructions. All of it assumes that one host thread calls the runtime at a time. */

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/stop.h"

int main(int argc, char **argv) {
    if (argc < 2)
        cannot_emulate("usage: scripts/emulate FILE.so [ARGUMENT...]");

    /* Given a name with no slash, dlopen would search the library path. */
    char *path = realpath(argv[1], NULL);
    if (!path)
        cannot_emulate("cannot open %s: %s", argv[1], strerror(errno));
    void *library = dlopen(path, RTLD_NOW);
    free(path);
    if (!library)
        cannot_emulate("%s", dlerror());

    int (*program_main)(int, char **, char **) = dlsym(library, "main");
    if (!program_main)
        cannot_emulate("%s has no main", argv[1]);
    return program_main(argc - 1, argv + 1, environ);
}
