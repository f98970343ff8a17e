// What the HIP programs share. With -DCPU they are plain C++ with a thread for each work-item, and
// what they print then is their `expected`.
#pragma once

typedef unsigned u32;
typedef unsigned long u64;
typedef u32 (*Function)(u32);
extern "C" int printf(const char *, ...);

#define NOINLINE __attribute__((noinline))
#define INLINE __attribute__((always_inline)) inline

constexpr u32 GROUPS = 2, GROUP_SIZE = 96, BUFFER_WORDS = 4096;

#ifdef CPU
#include <pthread.h>
#include <string.h>
#include <thread>
#include <vector>

#define __device__
#define __global__
#define __constant__
#define __launch_bounds__(size)
// LDS is LOCAL_LDS inside a function, and GLOBAL_LDS outside. Work-groups run one at a time.
#define LOCAL_LDS static
#define GLOBAL_LDS
#define DYNAMIC_LDS(name) u32 *name = dynamic_lds

inline thread_local u32 ITEM;
inline u32 GROUP;
inline pthread_barrier_t group_barrier;
alignas(64) inline u32 dynamic_lds[BUFFER_WORDS];

inline void barrier() {
    pthread_barrier_wait(&group_barrier);
}

template <class Kernel> void launch(Kernel kernel) {
    pthread_barrier_init(&group_barrier, nullptr, GROUP_SIZE);
    for (GROUP = 0; GROUP < GROUPS; GROUP++) {
        std::vector<std::thread> threads;
        for (u32 item = 0; item < GROUP_SIZE; item++)
            threads.emplace_back([=] {
                ITEM = item;
                kernel();
            });
        for (std::thread &thread : threads)
            thread.join();
    }
    pthread_barrier_destroy(&group_barrier);
}

#define LAUNCH(kernel, lds_bytes, ...) launch([&] { kernel(__VA_ARGS__); })
#define PUT(variable, value) memcpy((void *)&variable, &value, sizeof value)
#define GET(value, variable) memcpy(&value, (void *)&variable, sizeof value)

inline u32 *new_buffer() {
    return new u32[BUFFER_WORDS]();
}

inline void set_stack_limit(u64) {}
#else
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __constant__ __attribute__((constant))
#define __launch_bounds__(size) __attribute__((amdgpu_flat_work_group_size(1, size)))
#define LOCAL_LDS __attribute__((shared))
#define GLOBAL_LDS __attribute__((shared))
#define DYNAMIC_LDS(name)                                                                          \
    extern LOCAL_LDS u32 dynamic_lds[];                                                            \
    u32 *name = dynamic_lds

#define ITEM __builtin_amdgcn_workitem_id_x()
#define GROUP __builtin_amdgcn_workgroup_id_x()

__device__ INLINE void barrier() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

struct dim3 {
    u32 x, y, z;
    constexpr dim3(u32 x = 1, u32 y = 1, u32 z = 1) : x(x), y(y), z(z) {}
};

enum { hipLimitStackSize = 0, hipMemcpyHostToDevice = 1, hipMemcpyDeviceToHost = 2 };

extern "C" {
int hipLaunchKernel(const void *, dim3, dim3, void **, u64, void *);
int __hipPushCallConfiguration(dim3, dim3, u64 = 0, void * = nullptr);
int hipMalloc(void *, u64);
int hipMemset(void *, int, u64);
int hipMemcpyToSymbol(const void *, const void *, u64, u64, int);
int hipMemcpyFromSymbol(void *, const void *, u64, u64, int);
int hipDeviceSetLimit(int, u64);
}

#define LAUNCH(kernel, lds_bytes, ...) kernel<<<GROUPS, GROUP_SIZE, lds_bytes>>>(__VA_ARGS__)
#define PUT(variable, value)                                                                       \
    hipMemcpyToSymbol(&variable, &value, sizeof value, 0, hipMemcpyHostToDevice)
#define GET(value, variable)                                                                       \
    hipMemcpyFromSymbol(&value, &variable, sizeof value, 0, hipMemcpyDeviceToHost)

inline u32 *new_buffer() {
    u32 *buffer;
    hipMalloc(&buffer, BUFFER_WORDS * sizeof *buffer);
    hipMemset(buffer, 0, BUFFER_WORDS * sizeof *buffer);
    return buffer;
}

inline void set_stack_limit(u64 bytes) {
    hipDeviceSetLimit(hipLimitStackSize, bytes);
}
#endif

// A work-item's place in the grid.
#define INDEX (GROUP * GROUP_SIZE + ITEM)

inline void show(const char *name, const u32 *buffer) {
    u32 hash = 0;
    for (u32 i = 0; i < BUFFER_WORDS; i++)
        hash = hash * 31 + buffer[i];
    printf("%s %u %u %u\n", name, buffer[0], buffer[GROUP_SIZE - 1], hash);
}

// Launches a kernel with a new buffer as its first argument, and prints a digest of that buffer.
#define RUN_WITH_LDS(kernel, lds_bytes, ...)                                                       \
    do {                                                                                           \
        u32 *out = new_buffer();                                                                   \
        LAUNCH(kernel, lds_bytes, out, ##__VA_ARGS__);                                             \
        show(#kernel, out);                                                                        \
    } while (false)
#define RUN(kernel, ...) RUN_WITH_LDS(kernel, 0, ##__VA_ARGS__)

// Keeps N values alive at once, and so needs that many registers.
template <int N> __device__ INLINE u32 hungry(u32 x, const volatile u32 *seeds) {
    u32 held[N];
#pragma unroll
    for (int i = 0; i < N; i++)
        held[i] = seeds[i & 3];
#pragma unroll
    for (int i = N; i--;)
        x = x * 3 + (held[i] ^ seeds[0]);
    return x;
}
