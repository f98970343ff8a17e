/* Stands in for the CUDA and HIP runtimes, and prints each registration call. Host addresses are
 * printed as @hex, for the test to replace with symbol names. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

struct fat_binary_wrapper {
    uint32_t magic;
    uint32_t version;
    const uint32_t *bundle;
    const void *unused;
};

static void *handle;

static void begin(const char *call, void **given) {
    printf("%s(%s)", call, given == &handle ? "handle" : "wrong handle");
}

#define DEFINE_RUNTIME(api)                                                                        \
    void **__##api##RegisterFatBinary(const struct fat_binary_wrapper *wrapper) {                  \
        printf("%s magic=%x version=%u bundle=%x unused=%p\n", __func__, wrapper->magic,           \
               wrapper->version, *wrapper->bundle, wrapper->unused);                               \
        return &handle;                                                                            \
    }                                                                                              \
    void __##api##RegisterFatBinaryEnd(void **h) {                                                 \
        begin(__func__, h);                                                                        \
        printf("\n");                                                                              \
    }                                                                                              \
    void __##api##UnregisterFatBinary(void **h) {                                                  \
        begin(__func__, h);                                                                        \
        printf("\n");                                                                              \
    }                                                                                              \
    int __##api##RegisterFunction(void **h, void *host, const char *device, const char *name,      \
                                  int limit, void *tid, void *bid, void *block, void *grid,        \
                                  void *warp) {                                                    \
        begin(__func__, h);                                                                        \
        printf(" @%p %s %s limit=%d %p %p %p %p %p\n", host, device, name, limit, tid, bid, block, \
               grid, warp);                                                                        \
        return 0;                                                                                  \
    }                                                                                              \
    void __##api##RegisterVar(void **h, void *host, const char *device, const char *name,          \
                              int external, size_t size, int constant, int global) {               \
        begin(__func__, h);                                                                        \
        printf(" @%p %s %s extern=%d size=%zu constant=%d global=%d\n", host, device, name,        \
               external, size, constant, global);                                                  \
    }                                                                                              \
    void __##api##RegisterManagedVar(void **h, void *pointer, void *initial, const char *name,     \
                                     size_t size, unsigned alignment) {                            \
        begin(__func__, h);                                                                        \
        printf(" @%p @%p %s size=%zu alignment=%u\n", pointer, initial, name, size, alignment);    \
    }                                                                                              \
    void __##api##RegisterSurface(void **h, void *host, const char *device, const char *name,      \
                                  int type, int external) {                                        \
        begin(__func__, h);                                                                        \
        printf(" @%p %s %s type=%d extern=%d\n", host, device, name, type, external);              \
    }                                                                                              \
    void __##api##RegisterTexture(void **h, void *host, const char *device, const char *name,      \
                                  int type, int normalised, int external) {                        \
        begin(__func__, h);                                                                        \
        printf(" @%p %s %s type=%d normalised=%d extern=%d\n", host, device, name, type,           \
               normalised, external);                                                              \
    }                                                                                              \
    /* Launch stubs refer to these. */                                                             \
    void __##api##PushCallConfiguration(void) {                                                    \
        abort();                                                                                   \
    }                                                                                              \
    void __##api##PopCallConfiguration(void) {                                                     \
        abort();                                                                                   \
    }                                                                                              \
    void api##LaunchKernel(void) {                                                                 \
        abort();                                                                                   \
    }

DEFINE_RUNTIME(cuda)
DEFINE_RUNTIME(hip)
