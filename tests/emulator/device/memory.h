/* The device's global memory. A device address is a host address, so the host can read device
 * memory, but a kernel reaches only the regions that are listed here. No address is used twice, so
 * a use after free is always seen. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* At least this many bytes that belong to no region follow each allocation. */
enum { RED_ZONE_BYTES = 256 };

struct region {
    uint64_t start, size;
    bool is_writable;
};

/* Gives zeroed addresses that no kernel can reach until memory_grant lists them. */
void *memory_reserve(size_t size, size_t alignment);
void memory_grant(void *start, size_t size, bool is_writable);

/* Gives a region that is full of garbage. */
void *memory_allocate(size_t size, bool is_writable);

/* Returns false if no region starts there. */
bool memory_free(void *start);

/* The region that holds all of these bytes, or NULL. It is valid until the regions change. */
const struct region *memory_find(uint64_t address, uint64_t size);

static inline bool region_holds(const struct region *region, uint64_t address, uint64_t size) {
    return address - region->start <= region->size &&
           size <= region->size - (address - region->start);
}

static inline void *host_pointer(uint64_t address) {
    return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}
