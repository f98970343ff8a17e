#pragma omp begin declare target
int scale = 1; /* no device code writes it */
#pragma omp end declare target
int big[4];
#pragma omp declare target link(big)
int unused = 3; /* no device code names it */
#pragma omp declare target to(unused)
int other(void) {
    int r;
#pragma omp target map(from : r) map(to : big)
    r = scale * big[1];
    return r;
}
