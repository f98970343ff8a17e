#include "device/memory.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/random.h"
#include "base/stop.h"
#include "base/util.h"

/* A fixed address makes runs repeatable. */
#define ARENA_ADDRESS UINT64_C(0x200000000000)
#define ARENA_BYTES (UINT64_C(64) << 30)
enum { PAGE_BYTES = 4096 };

/* In the order of their addresses. */
static struct region *regions;
static size_t region_count;

void *memory_reserve(size_t size, size_t alignment) {
    static char *arena;
    static size_t used;
    if (!arena)
        arena = mmap(host_pointer(ARENA_ADDRESS), ARENA_BYTES, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (arena == MAP_FAILED)
        cannot_emulate("cannot map the device's memory: %s", strerror(errno));

    size_t start = round_up(used, alignment);
    if (size > ARENA_BYTES || start + size + RED_ZONE_BYTES > ARENA_BYTES)
        cannot_emulate("the device has no room for %zu more bytes", size);
    used = start + size + RED_ZONE_BYTES;
    return arena + start;
}

/* How many regions start at or before `address`. */
static size_t regions_up_to(uint64_t address) {
    size_t low = 0, high = region_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (regions[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void memory_grant(void *start, size_t size, bool is_writable) {
    size_t place = regions_up_to((uint64_t)start);
    regions = reallocate(regions, region_count + 1, sizeof *regions);
    memmove(regions + place + 1, regions + place, (region_count++ - place) * sizeof *regions);
    regions[place] = (struct region){(uint64_t)start, size, is_writable};
}

void *memory_allocate(size_t size, bool is_writable) {
    void *start = memory_reserve(size, 256);
    fill_with_garbage(start, size + RED_ZONE_BYTES);
    memory_grant(start, size, is_writable);
    return start;
}

bool memory_free(void *start) {
    size_t next = regions_up_to((uint64_t)start);
    if (!next || regions[next - 1].start != (uint64_t)start)
        return false;

    uint64_t first_page = round_up((uint64_t)start, PAGE_BYTES);
    uint64_t end = ((uint64_t)start + regions[next - 1].size) / PAGE_BYTES * PAGE_BYTES;
    if (first_page < end)
        madvise(host_pointer(first_page), end - first_page, MADV_DONTNEED);
    memmove(regions + next - 1, regions + next, (region_count-- - next) * sizeof *regions);
    return true;
}

const struct region *memory_find(uint64_t address, uint64_t size) {
    size_t next = regions_up_to(address);
    return next && region_holds(&regions[next - 1], address, size) ? &regions[next - 1] : NULL;
}
