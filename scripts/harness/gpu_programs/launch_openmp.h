// The part of check.h for OpenMP, where a kernel is a function with a target region. Its results
// are mapped beforehand, so that no copy is timed.
#pragma once

// The body of a kernel that repeats `step`, an expression in x, on each index.
#define COMPUTE(out, rounds, step)                                                                 \
    _Pragma("omp target teams distribute parallel for") for (unsigned i = 0; i < count; i++) {     \
        unsigned x = i;                                                                            \
        for (int round = 0; round < (rounds); round++)                                             \
            x = (step);                                                                            \
        (out)[i] = x;                                                                              \
    }

class Buffer {
  public:
    explicit Buffer(unsigned *host) : host(host) {
        __builtin_memset(host, 0, count * sizeof *host);
#pragma omp target enter data map(to : host[ : count])
    }
    ~Buffer() {
        unsigned *results = host;
#pragma omp target exit data map(delete : results[ : count])
    }
    void run(Kernel kernel, int rounds) {
        kernel(host, rounds);
    }
    void download() {
        unsigned *results = host;
#pragma omp target update from(results[ : count])
    }

  private:
    unsigned *host;
};
