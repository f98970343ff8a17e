/* The HIP calls that programs make themselves. There is one device, and every call finishes its
 * work before it returns, so streams mean nothing. */

#include "base/stop.h"
#include "base/util.h"
#include "device/launch.h"
#include "device/memory.h"
#include "runtime/hip_module.h"
#include "runtime/runtime.h"

enum hip_error {
    SUCCESS = 0,
    INVALID_VALUE = 1,
    INVALID_SYMBOL = 13,
    INVALID_DEVICE_FUNCTION = 98,
    INVALID_DEVICE = 101,
    UNSUPPORTED_LIMIT = 215
};

enum direction { HOST_TO_DEVICE = 1, DEVICE_TO_HOST = 2, DEVICE_TO_DEVICE = 3 };
enum { LIMIT_STACK_SIZE = 0, MAX_STACK_LIMIT = 128 * 1024 - 16 };

struct dim3 {
    uint32_t x, y, z;
};

struct configuration {
    struct dim3 grid, block;
    size_t lds_bytes;
    void *stream;
};

static enum hip_error last_error;

/* A launch's arguments are evaluated after its configuration is pushed, and may launch too. */
static struct configuration configurations[16];
static size_t configuration_count;

static enum hip_error fail(enum hip_error error) {
    return last_error = error;
}

RUNTIME_API enum hip_error hipGetLastError(void) {
    enum hip_error error = last_error;
    last_error = SUCCESS;
    return error;
}

RUNTIME_API enum hip_error hipPeekAtLastError(void) {
    return last_error;
}

RUNTIME_API const char *hipGetErrorString(enum hip_error error) {
    return error == SUCCESS ? "no error" : "invalid argument";
}

RUNTIME_API enum hip_error __hipPushCallConfiguration(struct dim3 grid, struct dim3 block,
                                                      size_t lds_bytes, void *stream) {
    if (configuration_count == COUNT_OF(configurations))
        cannot_emulate("launches are nested too deeply");
    configurations[configuration_count++] = (struct configuration){grid, block, lds_bytes, stream};
    return SUCCESS;
}

RUNTIME_API enum hip_error __hipPopCallConfiguration(struct dim3 *grid, struct dim3 *block,
                                                     size_t *lds_bytes, void **stream) {
    if (!configuration_count)
        cannot_emulate("a kernel was called with no launch configuration");
    const struct configuration *top = &configurations[--configuration_count];
    *grid = top->grid;
    *block = top->block;
    *lds_bytes = top->lds_bytes;
    *stream = top->stream;
    return SUCCESS;
}

RUNTIME_API enum hip_error hipLaunchKernel(const void *function, struct dim3 grid,
                                           struct dim3 block, void **arguments, size_t lds_bytes) {
    const struct kernel *kernel = hip_kernel(function);
    if (!kernel)
        return fail(INVALID_DEVICE_FUNCTION);
    launch_run(&(struct launch){.kernel = kernel,
                                .groups = {grid.x, grid.y, grid.z},
                                .group_size = {block.x, block.y, block.z},
                                .dimensions = 3,
                                .dynamic_lds_bytes = (uint32_t)smaller(lds_bytes, UINT32_MAX),
                                .dynamic_stack_bytes = hip_dynamic_stack_bytes(kernel),
                                .arguments = arguments});
    return SUCCESS;
}

RUNTIME_API enum hip_error hipDeviceSynchronize(void) {
    return SUCCESS;
}

RUNTIME_API enum hip_error hipStreamSynchronize(void) {
    return SUCCESS;
}

RUNTIME_API enum hip_error hipGetDeviceCount(int *count) {
    *count = 1;
    return SUCCESS;
}

RUNTIME_API enum hip_error hipSetDevice(int device) {
    return device == 0 ? SUCCESS : fail(INVALID_DEVICE);
}

RUNTIME_API enum hip_error hipDeviceSetLimit(int limit, size_t value) {
    if (limit != LIMIT_STACK_SIZE)
        return fail(UNSUPPORTED_LIMIT);
    if (value > MAX_STACK_LIMIT)
        return fail(INVALID_VALUE);
    hip_stack_limit = value;
    return SUCCESS;
}

RUNTIME_API enum hip_error hipDeviceGetLimit(size_t *value, int limit) {
    if (limit != LIMIT_STACK_SIZE)
        return fail(UNSUPPORTED_LIMIT);
    *value = hip_stack_limit;
    return SUCCESS;
}

RUNTIME_API enum hip_error hipMalloc(void **pointer, size_t size) {
    *pointer = size ? memory_allocate(size, true) : NULL;
    return SUCCESS;
}

RUNTIME_API enum hip_error hipMallocManaged(void **pointer, size_t size) {
    return hipMalloc(pointer, size);
}

RUNTIME_API enum hip_error hipHostMalloc(void **pointer, size_t size) {
    return hipMalloc(pointer, size);
}

RUNTIME_API enum hip_error hipFree(void *pointer) {
    return !pointer || memory_free(pointer) ? SUCCESS : fail(INVALID_VALUE);
}

RUNTIME_API enum hip_error hipHostFree(void *pointer) {
    return hipFree(pointer);
}

static bool is_on_device(const void *pointer, size_t size) {
    return memory_find((uint64_t)pointer, size);
}

RUNTIME_API enum hip_error hipMemset(void *to, int byte, size_t size) {
    if (!is_on_device(to, size))
        return size ? fail(INVALID_VALUE) : SUCCESS;
    memset(to, byte, size);
    return SUCCESS;
}

RUNTIME_API enum hip_error hipMemcpy(void *to, const void *from, size_t size,
                                     enum direction direction) {
    bool to_device = direction == HOST_TO_DEVICE || direction == DEVICE_TO_DEVICE;
    bool from_device = direction == DEVICE_TO_HOST || direction == DEVICE_TO_DEVICE;
    if ((to_device && !is_on_device(to, size)) || (from_device && !is_on_device(from, size)))
        return size ? fail(INVALID_VALUE) : SUCCESS;
    memmove(to, from, size);
    return SUCCESS;
}

RUNTIME_API enum hip_error hipMemcpyAsync(void *to, const void *from, size_t size,
                                          enum direction direction) {
    return hipMemcpy(to, from, size, direction);
}

static enum hip_error find_bytes(const void *variable, size_t offset, size_t size, void **bytes) {
    const struct symbol *symbol = hip_variable(variable);
    if (!symbol)
        return fail(INVALID_SYMBOL);
    if (!region_holds(&(struct region){0, symbol->size}, offset, size))
        return fail(INVALID_VALUE);
    *bytes = host_pointer(symbol->address + offset);
    return SUCCESS;
}

RUNTIME_API enum hip_error hipGetSymbolAddress(void **address, const void *variable) {
    return find_bytes(variable, 0, 0, address);
}

RUNTIME_API enum hip_error hipMemcpyToSymbol(const void *variable, const void *from, size_t size,
                                             size_t offset, enum direction direction) {
    void *to;
    return find_bytes(variable, offset, size, &to) ?: hipMemcpy(to, from, size, direction);
}

RUNTIME_API enum hip_error hipMemcpyFromSymbol(void *to, const void *variable, size_t size,
                                               size_t offset, enum direction direction) {
    void *from;
    return find_bytes(variable, offset, size, &from) ?: hipMemcpy(to, from, size, direction);
}
