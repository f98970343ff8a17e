#pragma omp begin declare target
int trace(int);
struct Second {
    int at;
    Second() : at(trace(2)) {}
};
static Second second;
#pragma omp end declare target
int other() {
    int r;
#pragma omp target map(from : r)
    r = second.at * 1000 + trace(4);
    return r;
}
