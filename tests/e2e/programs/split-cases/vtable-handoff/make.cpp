#include "shape.h"
#pragma omp begin declare target
static int calls; // written only by a function that this file's kernels never call
namespace {
struct Square : Shape {
    int side;
    Square(int s) : side(s) {}
    int area() const override {
        return ++calls, side * side;
    }
};
} // namespace
#pragma omp end declare target
void make(void *p, int side) {
#pragma omp target is_device_ptr(p)
    new ((Shape *)p) Square(side);
}
int areas_computed() {
    int r;
#pragma omp target map(from : r)
    r = calls;
    return r;
}
