// Runs a kernel, holds each of its results against the host's, and times it.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

constexpr unsigned threads = 128;
constexpr unsigned blocks = 512;
constexpr unsigned count = threads * blocks;

// A kernel repeats its step this often when it is checked. It is timed with more, so that the time
// is not all the launch's.
constexpr int checked_rounds = 3;
#ifndef TIMED_ROUNDS
#define TIMED_ROUNDS 4000
#endif

// It writes `count` results.
using Kernel = void (*)(unsigned *out, int rounds);

#ifdef __CUDA__
#include "launch_cuda.h"
#else
#include "launch_openmp.h"
#endif

// The index of the thread at the other end of the same block.
inline unsigned opposite(unsigned index) {
    return index ^ (threads - 1);
}

template <class Step> unsigned repeat(unsigned x, Step step) {
    for (int round = 0; round < checked_rounds; round++)
        x = step(x);
    return x;
}

inline long microseconds() {
    timespec now = {};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

// Prints a digest of the results, and on stderr the least of five times. Exits if a result is not
// expected(its index).
template <class Expected> void check(const char *name, Kernel kernel, Expected expected) {
    static unsigned results[count];
    Buffer buffer(results);
    buffer.run(kernel, checked_rounds);
    buffer.download();

    unsigned digest = 0;
    for (unsigned i = 0; i < count; i++) {
        if (results[i] != expected(i)) {
            fprintf(stderr, "%s: result %u is %u, and should be %u\n", name, i, results[i],
                    expected(i));
            exit(1);
        }
        digest = digest * 31 + results[i];
    }
    printf("%s: %u\n", name, digest);

    long least = 0;
    for (int attempt = 0; attempt < 5; attempt++) {
        long start = microseconds();
        buffer.run(kernel, TIMED_ROUNDS);
        long time = microseconds() - start;
        if (attempt == 0 || time < least)
            least = time;
    }
    fprintf(stderr, "microseconds %ld\n", least);
}

// For a kernel that repeats `step` on each index.
template <class Step> void check_step(const char *name, Kernel kernel, Step step) {
    check(name, kernel, [step](unsigned i) { return repeat(i, step); });
}

// For a kernel in which, each round, a thread gets the result of the one at the other end of its
// block.
template <class Step> void check_mirrored(const char *name, Kernel kernel, Step step) {
    static_assert(checked_rounds % 2 == 1);
    check(name, kernel, [step](unsigned i) { return repeat(opposite(i), step); });
}
