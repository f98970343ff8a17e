/* OpenMP's device data environment: which host memory has a copy on the device. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum map_type {
    MAP_TO = 0x1,
    MAP_FROM = 0x2,
    MAP_ALWAYS = 0x4,
    MAP_DELETE = 0x8,
    MAP_POINTER_AND_OBJECT = 0x10,
    MAP_KERNEL_ARGUMENT = 0x20,
    MAP_RETURN = 0x40,
    MAP_PRIVATE = 0x80,
    MAP_LITERAL = 0x100,
    MAP_PRESENT = 0x1000,
};

/* The map clauses of one construct, as clang passes them. Each maps `sizes` bytes from `starts`,
 * which the code reaches through a pointer to `bases`. */
struct clauses {
    uint32_t count;
    char **bases, **starts;
    const size_t *sizes;
    const uint64_t *types;
    void **names, **mappers;
};

/* Maps a declare-target variable, for good. */
void data_declare(char *host, char *device, size_t size);

void data_begin(const struct clauses *clauses);
void data_end(const struct clauses *clauses);
void data_update(const struct clauses *clauses);

/* The device's copy of a host address, or NULL. */
char *data_on_device(const char *host);

/* What a kernel is given for a clause that has been mapped. */
char *data_device_base(const struct clauses *clauses, size_t index);
