#include "device/metadata.h"

#include "base/stop.h"
#include "base/util.h"

enum { MAX_DEPTH = 16 };

struct reader {
    const uint8_t *next;
    size_t left;
};

static const struct metadata absent = {.text = ""};

static void need(const struct reader *reader, size_t size) {
    if (size > reader->left)
        gpu_fault("the image's metadata is cut short");
}

static const uint8_t *take(struct reader *reader, size_t size) {
    need(reader, size);
    reader->left -= size;
    return (reader->next += size) - size;
}

static uint64_t take_number(struct reader *reader, size_t size) {
    const uint8_t *bytes = take(reader, size);
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | bytes[i];
    return number;
}

static struct metadata parse_text(struct reader *reader, size_t size) {
    const uint8_t *bytes = take(reader, size);
    return (struct metadata){.text = memcpy(allocate(size + 1, 1), bytes, size)};
}

static struct metadata parse_value(struct reader *reader, unsigned depth);

static struct metadata parse_items(struct reader *reader, size_t count, unsigned depth) {
    if (depth > MAX_DEPTH)
        gpu_fault("the image's metadata is nested too deeply");
    need(reader, count);
    struct metadata list = {.text = "", .items = allocate(count, sizeof list), .count = count};
    for (size_t i = 0; i < count; i++)
        list.items[i] = parse_value(reader, depth + 1);
    return list;
}

static struct metadata parse_value(struct reader *reader, unsigned depth) {
    unsigned tag = *take(reader, 1);
    switch (tag) {
    case 0x00 ... 0x7f:
        return (struct metadata){tag, ""};
    case 0x80 ... 0x8f:
        return parse_items(reader, 2 * (tag - 0x80), depth);
    case 0x90 ... 0x9f:
        return parse_items(reader, tag - 0x90, depth);
    case 0xa0 ... 0xbf:
        return parse_text(reader, tag - 0xa0);
    case 0xc2 ... 0xc3:
        return (struct metadata){tag - 0xc2, ""};
    case 0xcc ... 0xcf:
        return (struct metadata){take_number(reader, 1u << (tag - 0xcc)), ""};
    case 0xd9 ... 0xdb:
        return parse_text(reader, take_number(reader, 1u << (tag - 0xd9)));
    case 0xdc ... 0xdd:
        return parse_items(reader, take_number(reader, 2u << (tag - 0xdc)), depth);
    case 0xde ... 0xdf:
        return parse_items(reader, 2 * take_number(reader, 2u << (tag - 0xde)), depth);
    default:
        cannot_emulate("the image's metadata has a value of the unknown type %#x", tag);
    }
}

struct metadata metadata_parse(const void *bytes, size_t size) {
    return parse_value(&(struct reader){bytes, size}, 0);
}

const struct metadata *metadata_get(const struct metadata *map, const char *key) {
    for (size_t i = 0; i + 1 < map->count; i += 2)
        if (equal(map->items[i].text, key))
            return &map->items[i + 1];
    return &absent;
}
