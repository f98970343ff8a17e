#pragma omp begin declare target
const int *last(void);
const char *sentinel(void);
#pragma omp end declare target
void other(unsigned long *r) {
#pragma omp target map(tofrom : r[0 : 2])
    {
        /* NOLINTBEGIN(performance-no-int-to-ptr): addresses travel as integers. */
        r[0] = last() - (const int *)r[0];
        r[1] = (const char *)r[1] == sentinel();
        /* NOLINTEND(performance-no-int-to-ptr) */
    }
}
