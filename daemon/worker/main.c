/* A worker: one LLVM, kept loaded. worker-N has its own. The plain worker has none, or after a
 * first option --backend FILE an added toolchain's.
 *
 *   --free|--confined FOLDER RELEASE   serve jobs, for a daemon of that release
 *   --replay FILE                      run a job that a crash left behind, for a debugger
 *   --try TOOL [SECRET...]             see that a confined job can run TOOL, and read no SECRET
 *   --version
 */
#include "daemon/worker/confine.h"
#include "daemon/worker/jobs/execute.h"
#include "daemon/worker/llvm/backend.h"
#include "daemon/worker/serve.h"
#include "lib/base/file.h"
#include "lib/base/process.h"
#include "proto/messages.h"
#include "proto/release.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int try_confinement(const char *tool, struct words secrets) {
    static struct arena arena;
    struct diag diag = {.arena = &arena};
    const char *output;
    /* A folder with no secret in it stands for the job's. */
    int r = chdir("/proc/self/fdinfo") < 0 ? -errno : confine_prepare(&diag);
    if (r == 0)
        r = confine_process(WORDS(tool), &diag);
    if (r == 0 && *tool)
        r = process_capture(tool_version_command(&arena, tool), true, &output, &diag);
    VEC_EACH (secret, secrets)
        if (r == 0 && open(*secret, O_RDONLY | O_CLOEXEC) >= 0)
            r = diag_error(&diag, -EPERM,
                           "jobs could read %s, which is among the toolchain's files", *secret);
    VEC_EACH (message, diag.messages)
        puts(text_after(*message, "error: "));
    fflush(stdout);
    return r < 0;
}

static int replay(const char *path) {
    static struct arena arena;
    struct diag diag = {.arena = &arena};
    struct bytes file;
    struct job_request request = {0};
    char directory[] = "/tmp/offload-linkd-replay-XXXXXX";
    int r = file_read(&arena, path, &file);
    if (r == 0)
        r = DECODE(&arena, file, codec_job_request, &request);
    if (r == 0 && (!mkdtemp(directory) || chdir(directory) < 0))
        r = -errno;
    if (r < 0) {
        diag_add(&diag, "error: cannot replay %s: %s", path, strerror(-r));
    } else {
        struct execution execution = {request.tools, request.parameters, request.inputs,
                                      .diag = &diag};
        r = job_execute(request.kind, &execution) == OUTCOME_DONE ? 0 : -EINVAL;
        file_remove_tree(directory);
    }
    diag_print(&diag);
    return r < 0;
}

#pragma weak llvm_backend

/* Ends as the dynamic loader would, which tells the daemon what is wrong. */
static const struct backend *load_backend(const char *path) {
    void *library = dlopen(path, RTLD_NOW);
    const struct backend *loaded = library ? dlsym(library, "llvm_backend") : NULL;
    if (!loaded) {
        fprintf(stderr, "%s\n", dlerror());
        _exit(127);
    }
    return loaded;
}

static int print_version(void) {
    return (backend
                ? printf("offload-linkd %s, for LLVM %u\n", release_version, backend->llvm_major)
                : printf("offload-linkd %s\n", release_version)) < 0;
}

int main(int argc, const char **argv) {
    backend = &llvm_backend;
    if (argc > 2 && text_equal(argv[1], "--backend")) {
        backend = load_backend(argv[2]);
        argc -= 2;
        argv += 2;
    }
    if (backend)
        backend->initialise();
    if (argc == 3 && text_equal(argv[1], "--replay"))
        _exit(replay(argv[2]));
    if (argc >= 3 && text_equal(argv[1], "--try"))
        _exit(try_confinement(argv[2], (struct words){argv + 3, (size_t)argc - 3}));
    if (argc == 2 && text_equal(argv[1], "--version"))
        return print_version();
    bool confines = argc == 4 && text_equal(argv[1], "--confined");
    if (argc == 4 && (confines || text_equal(argv[1], "--free")) && getpgrp() == getpid()) {
        if (!text_equal(argv[3], release_version))
            _exit(EXIT_OTHER_RELEASE);
        serve_jobs(argv[2], confines);
    }
    fputs("This program is for the offload-linkd daemon to run.\n", stderr);
    return 2;
}
