"""Device functions that several files of tests use."""

# It would use 160 registers if it were allowed them.
HUNGRY = """\
NOINLINE __device__ void hungry(volatile float *at) {
    float held[160];
#pragma unroll
    for (int i = 0; i < 160; i++)
        held[i] = at[i];
#pragma unroll
    for (int i = 0; i < 160; i++)
        at[i] = held[159 - i];
}
"""
