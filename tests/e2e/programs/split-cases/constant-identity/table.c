#pragma omp begin declare target
static const int table[4] = {1, 2, 3, 4};
const int *first(void) {
    return table;
}
const int *last(void) {
    return table + 4;
}
const char *sentinel(void) {
    return "none";
}
#pragma omp end declare target
