#include "base/util.h"

#include <stdlib.h>

#include "base/stop.h"

static void *required(void *memory) {
    if (!memory)
        cannot_emulate("out of memory");
    return memory;
}

void *allocate(size_t count, size_t size) {
    return required(calloc(larger(count, 1), size));
}

void *reallocate(void *old, size_t count, size_t size) {
    return required(reallocarray(old, count, size));
}

char *copy_text(const char *text) {
    return required(strdup(text));
}

uint64_t setting(const char *name, uint64_t usual) {
    const char *text = getenv(name);
    if (!text)
        return usual;
    char *end;
    uint64_t value = strtoull(text, &end, 10);
    if (*text < '0' || *text > '9' || *end)
        cannot_emulate("%s is not a whole number", name);
    return value;
}
