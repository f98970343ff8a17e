// What the OpenMP programs share. What one prints when it is built with no device is its
// `expected`.
#pragma once

typedef unsigned u32;
extern "C" int printf(const char *, ...);
extern "C" int omp_get_thread_num() throw();

#define NOINLINE __attribute__((noinline))

inline void show(const char *name, const u32 *buffer) {
    u32 hash = 0;
    for (u32 i = 0; i < 200; i++)
        hash = hash * 31 + buffer[i];
    printf("%s %u %u %u\n", name, buffer[0], buffer[199], hash);
}

// Calls a function with a new buffer of 200 words, and prints a digest of that buffer.
#define RUN(function)                                                                              \
    do {                                                                                           \
        u32 out[200] = {};                                                                         \
        function(out);                                                                             \
        show(#function, out);                                                                      \
    } while (false)
