#pragma omp begin declare target
extern int bias;
int weigh(int x);
#pragma omp end declare target

long weighted_sum(int n);
void fill(int *out, int n);
