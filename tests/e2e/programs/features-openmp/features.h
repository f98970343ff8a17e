// What ties kernels to each other, or to the runtime: the things that cutting could break.
extern "C" int printf(const char *, ...);
#ifdef __AMDGCN__
#define printf(format, value) (trace = (value)) // there it needs a C library for the device
#endif

#pragma omp begin declare target
struct Shape {
    [[nodiscard]] virtual int area(int x) const {
        return x + 1;
    }
};
extern const Shape *shape;
extern int trace;
int sum_in_parallel(int count);
#pragma omp end declare target

int library(int x);
