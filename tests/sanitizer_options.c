/* Linked into a sanitized build's programs, which get no environment to take options from.
 *
 * Reports go to files, since a link would survive a daemon's crash and hide it. LLVM's headers
 * poison memory that its library, which is not instrumented, then hands out. The shim leaves its
 * memory to its exit, and a leak check cannot run under strace or in a sandbox; scripts/soak
 * watches the daemon's memory instead. */

/* NOLINTBEGIN(bugprone-reserved-identifier): the sanitizers choose the names. */
const char *__asan_default_options(void);
const char *__ubsan_default_options(void);
const char *__tsan_default_options(void);

const char *__asan_default_options(void) {
    return "log_path='" BUILD_DIR "/sanitizer-report':allow_user_poisoning=0:detect_leaks=0:"
           "allocator_may_return_null=1:malloc_context_size=0:quarantine_size_mb=16";
}

const char *__ubsan_default_options(void) {
    return "log_path='" BUILD_DIR "/sanitizer-report':print_stacktrace=1";
}

/* A failing exit status would fail the test first, and the report would not be shown. */
const char *__tsan_default_options(void) {
    return "log_path='" BUILD_DIR "/sanitizer-report':allocator_may_return_null=1:"
           "atexit_sleep_ms=0:exitcode=0";
}
/* NOLINTEND(bugprone-reserved-identifier) */
