#include "runtime/openmp_data.h"

#include <stdlib.h>

#include "base/stop.h"
#include "base/util.h"
#include "device/memory.h"

#define MAP_NON_CONTIGUOUS (UINT64_C(1) << 44)
#define MAP_MEMBER_OF (UINT64_C(0xffff) << 48)
#define FOR_GOOD (UINT64_C(1) << 62)
enum { KEPT_ALIGNMENT = 64 };

/* A pointer inside mapped memory that has another value on the device, which copies preserve. */
struct attachment {
    struct attachment *next;
    char *place, *host_value, *device_value;
};

struct mapping {
    struct mapping *next;
    char *host, *device;
    size_t size;
    void *allocation;
    uint64_t references;
    uint64_t made_by; /* The number of the construct. */
    struct attachment *attachments;
};

static struct mapping *mappings;

static struct mapping *find(const char *host) {
    for (struct mapping *each = mappings; each; each = each->next)
        if ((uintptr_t)host - (uintptr_t)each->host < each->size)
            return each;
    return NULL;
}

static struct mapping *add(char *host, char *device, size_t size) {
    struct mapping *added = allocate(1, sizeof *added);
    *added = (struct mapping){mappings, host, device, size};
    return mappings = added;
}

/* A part of a structure keeps the alignment that it has on the host. */
static struct mapping *add_copy(char *host, size_t size) {
    size_t padding = (uintptr_t)host % KEPT_ALIGNMENT;
    char *allocation = memory_allocate(padding + size, true);
    struct mapping *added = add(host, allocation + padding, size);
    added->allocation = allocation;
    return added;
}

static void remove_unreferenced(void) {
    for (struct mapping **link = &mappings, *each; (each = *link);) {
        if (each->references) {
            link = &each->next;
            continue;
        }
        *link = each->next;
        for (struct attachment *attachment; (attachment = each->attachments); free(attachment))
            each->attachments = attachment->next;
        memory_free(each->allocation);
        free(each);
    }
}

static char *translate(const struct mapping *mapping, const char *host) {
    return mapping->device + (host - mapping->host);
}

static void copy(const struct mapping *mapping, char *host, size_t size, enum map_type direction) {
    if (size > mapping->size - (size_t)(host - mapping->host))
        gpu_fault("a map clause of %zu bytes goes beyond the %zu that are mapped", size,
                  mapping->size);
    if (direction == MAP_TO)
        memcpy(translate(mapping, host), host, size);
    else if (memcmp(host, translate(mapping, host), size) != 0) /* It may be a constant. */
        memcpy(host, translate(mapping, host), size);

    for (const struct attachment *each = mapping->attachments; each; each = each->next) {
        memcpy(translate(mapping, each->place), &each->device_value, sizeof(void *));
        if (direction == MAP_FROM && (size_t)(each->place - host) < size)
            memcpy(each->place, &each->host_value, sizeof(void *));
    }
}

static void attach(char *place, char *device_value) {
    struct mapping *holder = find(place);
    if (!holder)
        cannot_emulate("a map clause attaches a pointer that is not mapped");
    struct attachment *added = allocate(1, sizeof *added), **end = &holder->attachments;
    *added = (struct attachment){NULL, place, *(char **)place, device_value};
    while (*end)
        end = &(*end)->next;
    *end = added;
    memcpy(translate(holder, place), &device_value, sizeof device_value);
}

static bool maps_memory(const struct clauses *clauses, size_t index) {
    if ((clauses->mappers && clauses->mappers[index]) || clauses->types[index] & MAP_NON_CONTIGUOUS)
        cannot_emulate("the program has a user-defined mapper, or a strided map clause");
    return !(clauses->types[index] & (MAP_LITERAL | MAP_PRIVATE));
}

/* A member is kept alive by its structure's clause, but what a member points to is not. */
static bool is_counted(uint64_t type) {
    return !(type & MAP_MEMBER_OF) || type & MAP_POINTER_AND_OBJECT;
}

void data_declare(char *host, char *device, size_t size) {
    if (!find(host))
        add(host, device, size)->references = FOR_GOOD;
}

char *data_on_device(const char *host) {
    const struct mapping *mapping = find(host);
    return mapping ? translate(mapping, host) : NULL;
}

char *data_device_base(const struct clauses *clauses, size_t index) {
    char *base = clauses->bases[index];
    if (clauses->types[index] & MAP_POINTER_AND_OBJECT)
        base = *(char **)base;
    /* A pointer to nothing that is mapped keeps its value. */
    const struct mapping *mapping = find(clauses->starts[index]);
    return mapping ? translate(mapping, base) : base;
}

void data_begin(const struct clauses *clauses) {
    static uint64_t construct;
    construct++;
    for (size_t i = 0; i < clauses->count; i++) {
        if (!maps_memory(clauses, i))
            continue;
        uint64_t type = clauses->types[i];
        struct mapping *mapping = find(clauses->starts[i]);
        if (!mapping && type & MAP_PRESENT)
            gpu_fault("a map clause requires memory to be present, and it is not");
        if (!mapping && clauses->sizes[i]) {
            mapping = add_copy(clauses->starts[i], clauses->sizes[i]);
            mapping->made_by = construct;
        }
        if (!mapping)
            continue;

        mapping->references += is_counted(type);
        if (type & MAP_TO && (mapping->made_by == construct || type & MAP_ALWAYS))
            copy(mapping, clauses->starts[i], clauses->sizes[i], MAP_TO);
        if (type & MAP_POINTER_AND_OBJECT)
            attach(clauses->bases[i], data_device_base(clauses, i));
        if (type & MAP_RETURN)
            clauses->bases[i] = data_device_base(clauses, i);
    }
}

void data_end(const struct clauses *clauses) {
    for (size_t i = 0; i < clauses->count; i++) {
        struct mapping *mapping = maps_memory(clauses, i) ? find(clauses->starts[i]) : NULL;
        if (!mapping || !mapping->allocation || !mapping->references)
            continue;
        if (clauses->types[i] & MAP_DELETE)
            mapping->references = 0;
        else
            mapping->references -= is_counted(clauses->types[i]);
    }
    for (size_t i = 0; i < clauses->count; i++) {
        uint64_t type = clauses->types[i];
        struct mapping *mapping = maps_memory(clauses, i) ? find(clauses->starts[i]) : NULL;
        if (mapping && type & MAP_FROM && (!mapping->references || type & MAP_ALWAYS))
            copy(mapping, clauses->starts[i], clauses->sizes[i], MAP_FROM);
    }
    remove_unreferenced();
}

void data_update(const struct clauses *clauses) {
    for (size_t i = 0; i < clauses->count; i++) {
        const struct mapping *mapping = maps_memory(clauses, i) ? find(clauses->starts[i]) : NULL;
        if (mapping && clauses->types[i] & MAP_FROM)
            copy(mapping, clauses->starts[i], clauses->sizes[i], MAP_FROM);
        if (mapping && clauses->types[i] & MAP_TO)
            copy(mapping, clauses->starts[i], clauses->sizes[i], MAP_TO);
    }
}
