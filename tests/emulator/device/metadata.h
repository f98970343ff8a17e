/* Reads the MessagePack document in which an image describes its kernels to the runtime. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct metadata {
    uint64_t number; /* Also a truth value. */
    char *text;
    /* The elements of an array, or a map's keys and values in turn. */
    struct metadata *items;
    size_t count;
};

/* The result lasts as long as the process. */
struct metadata metadata_parse(const void *bytes, size_t size);

/* A key that the map lacks gives 0, "" and no items. */
const struct metadata *metadata_get(const struct metadata *map, const char *key);
