/* File-scope and function-local statics that kernels in two other files share. */
#pragma omp begin declare target
static int total;
int add(int n) {
    return total += n;
}
int ticket(void) {
    static int next = 100;
    return next++;
}
#pragma omp end declare target
