/* The calls that clang 19 makes for OpenMP's target constructs, and the device routines. There is
 * one device, and a target region never falls back to the host. */

#include <stdlib.h>

#include "base/stop.h"
#include "base/util.h"
#include "device/memory.h"
#include "runtime/openmp_data.h"
#include "runtime/openmp_launch.h"
#include "runtime/openmp_library.h"
#include "runtime/runtime.h"

enum { KERNEL_ARGUMENTS_VERSION = 3, NO_TEAMS_CONSTRUCT = -1, HOST_DEVICE = 1 };

struct kernel_arguments {
    uint32_t version, count;
    char **bases, **starts;
    const size_t *sizes;
    const uint64_t *types;
    void **names, **mappers;
    uint64_t trip_count, flags;
    uint32_t teams[3], threads[3];
    uint32_t dynamic_lds_bytes;
};

/* Sets `*copy` to memory for the caller to free after the launch, if the argument needs any. */
static void *pass(const struct clauses *clauses, size_t index, char **copy) {
    uint64_t type = clauses->types[index];
    if (type & MAP_LITERAL)
        return clauses->bases[index];
    if (!(type & MAP_PRIVATE))
        return data_device_base(clauses, index);
    *copy = memory_allocate(clauses->sizes[index], true);
    if (type & MAP_TO)
        memcpy(*copy, clauses->starts[index], clauses->sizes[index]);
    return *copy + (clauses->bases[index] - clauses->starts[index]);
}

/* A lambda holds the host addresses of what it captures by reference. */
static void translate_capture(const struct clauses *clauses, size_t index) {
    const uint64_t capture = MAP_POINTER_AND_OBJECT | MAP_LITERAL;
    if ((clauses->types[index] & capture) != capture)
        return;
    char *place = data_on_device(clauses->bases[index]);
    char *value = data_on_device(clauses->starts[index]);
    if (place && value)
        memcpy(place, &value, sizeof value);
}

static void run_region(const struct kernel *kernel, struct region_shape shape,
                       const struct clauses *clauses) {
    void **values = allocate(clauses->count + 1, sizeof *values);
    char **copies = allocate(clauses->count, sizeof *copies);
    size_t count = 1;
    for (size_t i = 0; i < clauses->count; i++) {
        if (clauses->types[i] & MAP_KERNEL_ARGUMENT)
            values[count++] = pass(clauses, i, &copies[i]);
        else
            translate_capture(clauses, i);
    }
    openmp_launch(kernel, shape, values, count);
    for (size_t i = 0; i < clauses->count; i++)
        memory_free(copies[i]);
    free(copies);
    free(values);
}

RUNTIME_API int __tgt_target_kernel(const void *source, int64_t device, int32_t teams,
                                    int32_t threads, const void *region,
                                    const struct kernel_arguments *given) {
    (void)source, (void)device;
    if (given->version != KERNEL_ARGUMENTS_VERSION)
        cannot_emulate("the program's OpenMP is not clang 19's");
    openmp_load_libraries();
    struct kernel kernel = openmp_kernel(region);
    struct clauses clauses = {given->count, given->bases, given->starts, given->sizes,
                              given->types, given->names, given->mappers};
    struct region_shape shape = {given->trip_count,
                                 teams == NO_TEAMS_CONSTRUCT ? 1 : (uint32_t)teams,
                                 (uint32_t)threads, given->dynamic_lds_bytes};
    data_begin(&clauses);
    run_region(&kernel, shape, &clauses);
    data_end(&clauses);
    return 0;
}

#define DATA_CONSTRUCT(name, action)                                                               \
    RUNTIME_API void name(const void *source, int64_t device, uint32_t count, char **bases,        \
                          char **starts, const size_t *sizes, const uint64_t *types, void **names, \
                          void **mappers) {                                                        \
        (void)source, (void)device;                                                                \
        openmp_load_libraries();                                                                   \
        action(&(struct clauses){count, bases, starts, sizes, types, names, mappers});             \
    }

DATA_CONSTRUCT(__tgt_target_data_begin_mapper, data_begin)
DATA_CONSTRUCT(__tgt_target_data_end_mapper, data_end)
DATA_CONSTRUCT(__tgt_target_data_update_mapper, data_update)
DATA_CONSTRUCT(__tgt_target_data_begin_nowait_mapper, data_begin)
DATA_CONSTRUCT(__tgt_target_data_end_nowait_mapper, data_end)
DATA_CONSTRUCT(__tgt_target_data_update_nowait_mapper, data_update)

RUNTIME_API int omp_get_num_devices(void) {
    return 1;
}

RUNTIME_API int omp_get_initial_device(void) {
    return HOST_DEVICE;
}

RUNTIME_API void *omp_target_alloc(size_t size) {
    return size ? memory_allocate(size, true) : NULL;
}

RUNTIME_API void omp_target_free(void *pointer) {
    memory_free(pointer);
}

RUNTIME_API int omp_target_memcpy(char *to, const char *from, size_t size, size_t to_offset,
                                  size_t from_offset) {
    memmove(to + to_offset, from + from_offset, size);
    return 0;
}

RUNTIME_API int omp_target_is_present(const void *pointer, int device) {
    openmp_load_libraries();
    return device == HOST_DEVICE || data_on_device(pointer);
}
