#pragma omp begin declare target
int add(int), ticket(void);
static int total = 50; /* same name as counter.c's, a different object */
#pragma omp end declare target
void other(int *r) {
#pragma omp target map(from : r[0 : 3])
    {
        r[0] = add(2);
        r[1] = ticket();
        r[2] = ++total;
    }
}
