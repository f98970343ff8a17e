#include "base/stop.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum { EXIT_GPU_FAULT = 3, EXIT_CANNOT_EMULATE = 125 };

struct whereabouts whereabouts;

__attribute__((format(printf, 2, 0))) static _Noreturn void stop(int status, const char *format,
                                                                 va_list arguments) {
    fflush(stdout);
    fputs(status == EXIT_GPU_FAULT ? "emulate: GPU fault: " : "emulate: ", stderr);
    if (whereabouts.kernel)
        fprintf(stderr, "kernel %s: ", whereabouts.kernel);
    const struct location *at = whereabouts.location;
    if (at)
        fprintf(stderr, "`%s` at %s+%#lx: ", at->instruction, at->function, at->offset);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    /* The program's exit handlers would launch its device destructors. */
    _exit(status);
}

void gpu_fault(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    stop(EXIT_GPU_FAULT, format, arguments);
}

void cannot_emulate(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    stop(EXIT_CANNOT_EMULATE, format, arguments);
}
