#include "runtime/openmp_library.h"

#include <stdlib.h>

#include "base/stop.h"
#include "base/util.h"
#include "device/launch.h"
#include "device/memory.h"
#include "runtime/openmp_data.h"
#include "runtime/runtime.h"

enum { ENTRY_IS_INDIRECT = 0x8, ENTRY_IS_REQUIREMENT = 0x10, REQUIRES_UNIFIED_MEMORY = 0x8 };
enum { HEAP_BYTES = 8 << 20, CLOCK_HZ = 100000000, RESIDENT_WAVES = 32 };

struct entry {
    char *host_address;
    const char *name;
    size_t size; /* 0 for a kernel. */
    uint32_t flags, data;
};

struct device_image {
    const char *start, *end;
    const struct entry *entries, *entries_end;
};

struct binary {
    int32_t image_count;
    const struct device_image *images;
    const struct entry *entries, *entries_end;
};

struct indirect_call {
    uint64_t host, device;
};

struct device_environment {
    uint32_t debug_kind, device_count, device_number, dynamic_lds_bytes;
    uint64_t clock_hz;
    struct indirect_call *indirect_calls;
    uint64_t indirect_call_count, resident_waves;
};

struct heap {
    void *start;
    uint64_t size;
};

struct library {
    struct library *next;
    const struct binary *binary;
    struct image *image;
};

/* In the order in which they were registered. */
static struct library *libraries;

uint32_t openmp_dynamic_stack_bytes(void) {
    return (uint32_t)setting("LIBOMPTARGET_STACK_SIZE", 16 << 10);
}

/* Returns NULL if the image lacks it. */
static void *find_variable(const struct image *image, const char *name, size_t size) {
    const struct symbol *symbol = image_symbol(image, name, "");
    if (symbol && symbol->size != size)
        gpu_fault("the variable %s has %zu bytes on the host, and %lu in the image", name, size,
                  symbol->size);
    return symbol ? host_pointer(symbol->address) : NULL;
}

static int by_host_address(const void *left, const void *right) {
    const struct indirect_call *a = left, *b = right;
    return (a->host > b->host) - (a->host < b->host);
}

/* The real runtime looks up every entry at once, so one that is lost fails even if it is unused. */
static void bind_entries(const struct library *library, struct device_environment *environment) {
    const struct binary *binary = library->binary;
    size_t most = (size_t)(binary->entries_end - binary->entries);
    struct indirect_call *calls = memory_allocate(most * sizeof *calls, false);
    size_t count = 0;

    for (const struct entry *entry = binary->entries; entry < binary->entries_end; entry++) {
        if (entry->flags & ENTRY_IS_REQUIREMENT) {
            if (entry->data & REQUIRES_UNIFIED_MEMORY)
                cannot_emulate("the program requires unified shared memory");
        } else if (!entry->size) {
            kernel_find(library->image, entry->name);
        } else {
            char *device = find_variable(library->image, entry->name, entry->size);
            if (!device)
                gpu_fault("the image lacks the variable %s", entry->name);
            if (entry->flags & ENTRY_IS_INDIRECT) {
                calls[count] = (struct indirect_call){(uint64_t)entry->host_address,
                                                      number_at(device, sizeof(void *))};
                device = host_pointer(calls[count++].device);
            }
            data_declare(entry->host_address, device, entry->size);
        }
    }
    qsort(calls, count, sizeof *calls, by_host_address);
    environment->indirect_calls = count ? calls : NULL;
    environment->indirect_call_count = count;
}

static void run_if_present(struct image *image, const char *name) {
    if (image_symbol(image, name, "")) {
        struct kernel kernel = kernel_find(image, name);
        launch_alone(&kernel, openmp_dynamic_stack_bytes());
    }
}

static struct image *load_image(const struct binary *binary) {
    for (int32_t i = 0; i < binary->image_count; i++) {
        const struct device_image *each = &binary->images[i];
        if (image_gpu(each->start, (size_t)(each->end - each->start)))
            return image_load(each->start, (size_t)(each->end - each->start));
    }
    cannot_emulate("the program has no image for the emulated GPUs");
}

static void load(struct library *library) {
    struct image *image = library->image = load_image(library->binary);
    struct device_environment environment = {
        .device_count = 1, .clock_hz = CLOCK_HZ, .resident_waves = RESIDENT_WAVES};
    bind_entries(library, &environment);

    void *place = find_variable(image, "__omp_rtl_device_environment", sizeof environment);
    if (place)
        memcpy(place, &environment, sizeof environment);
    struct heap *heap = find_variable(image, "__omp_rtl_device_memory_pool", sizeof *heap);
    if (heap)
        *heap = (struct heap){memory_allocate(HEAP_BYTES, true), HEAP_BYTES};
    run_if_present(image, "amdgcn.device.init");
}

void openmp_load_libraries(void) {
    for (struct library *each = libraries; each; each = each->next)
        if (!each->image)
            load(each);
}

struct kernel openmp_kernel(const void *host_address) {
    for (const struct library *each = libraries; each; each = each->next)
        for (const struct entry *entry = each->binary->entries; entry < each->binary->entries_end;
             entry++)
            if (entry->host_address == host_address)
                return kernel_find(each->image, entry->name);
    gpu_fault("the program launches a target region that it has not registered");
}

RUNTIME_API void __tgt_register_lib(const struct binary *binary) {
    struct library **end = &libraries;
    while (*end)
        end = &(*end)->next;
    *end = allocate(1, sizeof **end);
    (*end)->binary = binary;
}

RUNTIME_API void __tgt_unregister_lib(const struct binary *binary) {
    for (const struct library *each = libraries; each; each = each->next)
        if (each->binary == binary && each->image)
            run_if_present(each->image, "amdgcn.device.fini");
}
