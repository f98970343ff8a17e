/* The shim: the small program that clang runs in place of its own tool. It has the user's
 * authority, so it opens every input, writes every output, and runs the host linker. The daemon
 * sees only options and bytes. Each tool that it stands in for has a folder here. */
#include "client/progress.h"
#include "client/wrapper/wrapper.h"

#include <signal.h>

int main(int argc, const char **argv) {
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, we could not learn how the linker ended */
    progress_start();
    return wrapper_run((struct words){.items = argv + 1, .count = argc > 0 ? (size_t)argc - 1 : 0});
}
