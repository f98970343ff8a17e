#pragma omp begin declare target
int twice(int x) {
    return 2 * x;
}
#pragma omp end declare target
int is_twice(unsigned long p) {
    int r;
#pragma omp target map(from : r)
    r = p == (unsigned long)twice;
    return r;
}
