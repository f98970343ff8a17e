#include "daemon/reports/json.h"

#include <stdlib.h>
#include <string.h>

json_t *json_text(const char *text) {
    json_t *value = text ? json_string(text) : json_null();
    if (value || !text)
        return value;
    AUTO_ARENA struct arena arena = {0};
    struct buffer spelt = {.arena = &arena};
    for (const uint8_t *at = (const uint8_t *)text; *at; at++)
        buffer_printf(&spelt, *at < 0x80 ? "%c" : "\\x%02x", *at);
    return json_string(buffer_text(&spelt));
}

json_t *json_field(const json_t *report, const char *field) {
    size_t size = strcspn(field, ".");
    json_t *group = json_object_getn(report, field, size);
    return field[size] ? json_object_get(group, field + size + 1) : group;
}

void json_set_field(json_t *report, const char *field, json_t *value) {
    size_t size = strcspn(field, ".");
    if (!json_object_getn(report, field, size))
        json_object_setn_new(report, field, size, json_object());
    json_object_set_new(json_object_getn(report, field, size), field + size + 1, value);
}

struct bytes json_bytes(struct arena *arena, const json_t *value) {
    char *text = json_dumps(value, JSON_INDENT(2));
    if (!text)
        abort();
    struct bytes copy = bytes_of(text_format(arena, "%s\n", text));
    free(text);
    return copy;
}
