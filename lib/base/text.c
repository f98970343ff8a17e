#include "lib/base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

bool text_equal(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

bool text_starts_with(const char *text, const char *prefix) {
    return text_after(text, prefix) != NULL;
}

bool text_ends_with(const char *text, const char *suffix) {
    size_t size = strlen(text), suffix_size = strlen(suffix);
    return size >= suffix_size && text_equal(text + size - suffix_size, suffix);
}

const char *text_after(const char *text, const char *prefix) {
    size_t size = strlen(prefix);
    return strncmp(text, prefix, size) == 0 ? text + size : NULL;
}

const char *text_after_mark(const char *text) {
    return text + (text_starts_with(text, "\xef\xbb\xbf") ? 3 : 0);
}

bool text_is_one_of(const char *text, const char *const *list) {
    while (*list && !text_equal(text, *list))
        list++;
    return *list != NULL;
}

bool text_starts_with_one_of(const char *text, const char *const *list) {
    while (*list && !text_starts_with(text, *list))
        list++;
    return *list != NULL;
}

char *text_copy(struct arena *arena, const char *text, size_t size) {
    return bytes_to_text(arena, (struct bytes){(const uint8_t *)text, size});
}

char *text_clone(struct arena *arena, const char *text) {
    return bytes_to_text(arena, bytes_of(text));
}

char *text_format(struct arena *arena, const char *format, ...) {
    struct buffer buffer = {.arena = arena};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&buffer, format, arguments);
    va_end(arguments);
    return buffer_text(&buffer);
}

bool text_to_number(const char *text, uint64_t *ret_number) {
    if (!*text || text[strspn(text, "0123456789")])
        return false;
    errno = 0;
    uint64_t number = strtoull(text, NULL, 10);
    if (errno)
        return false;
    *ret_number = number;
    return true;
}

struct words text_split(struct arena *arena, const char *text, const char *separators) {
    struct words pieces = {0};
    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        size_t size = strcspn(text, separators);
        VEC_PUSH(arena, pieces, text_copy(arena, text, size));
        text += size;
    }
    return pieces;
}

static const char *spell_controls(struct arena *arena, const char *text, const char *except) {
    struct buffer safe = {.arena = arena};
    for (const uint8_t *at = (const uint8_t *)text; *at; at++) {
        if ((*at < ' ' && !strchr(except, *at)) || *at == 0x7f)
            buffer_printf(&safe, "\\x%02x", *at);
        else
            buffer_append_le(&safe, *at, 1);
    }
    return buffer_text(&safe);
}

const char *text_for_terminal(struct arena *arena, const char *text) {
    return spell_controls(arena, text, "\n\t");
}

const char *text_for_line(struct arena *arena, const char *text) {
    return spell_controls(arena, text, "");
}

const char *text_in_hex(struct arena *arena, struct bytes bytes) {
    struct buffer hex = {.arena = arena};
    for (size_t i = 0; i < bytes.size; i++)
        buffer_printf(&hex, "%02x", bytes.data[i]);
    return buffer_text(&hex);
}

const char *text_of_size(struct arena *arena, uint64_t bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    double size = (double)bytes;
    size_t unit = 0;
    for (; size >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        size /= 1024;
    return text_format(arena, "%.*f %s", unit ? 1 : 0, size, units[unit]);
}

const char *text_of_duration(struct arena *arena, uint64_t ms) {
    uintmax_t seconds = ms / 1000;
    if (!seconds)
        return text_format(arena, "%ju ms", (uintmax_t)ms);
    if (seconds < 60)
        return text_format(arena, "%.1f s", (double)ms / 1000);
    return seconds < 3600 ? text_format(arena, "%ju min %ju s", seconds / 60, seconds % 60)
                          : text_format(arena, "%ju h %ju min", seconds / 3600, seconds / 60 % 60);
}

void words_append(struct arena *arena, struct words *words, struct words more) {
    VEC_APPEND(arena, *words, more);
}

bool words_contain(struct words words, const char *word) {
    VEC_EACH (candidate, words)
        if (text_equal(*candidate, word))
            return true;
    return false;
}

struct map words_set(struct arena *arena, struct words words) {
    struct map set = {.arena = arena};
    VEC_EACH (word, words)
        map_add(&set, bytes_of(*word));
    return set;
}

char *words_join(struct arena *arena, struct words words, const char *separator) {
    struct buffer joined = {.arena = arena};
    VEC_EACH (word, words)
        buffer_printf(&joined, "%s%s", word == words.items ? "" : separator, *word);
    return buffer_text(&joined);
}

int words_compare(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}
