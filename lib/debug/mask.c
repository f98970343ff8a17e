#include "lib/debug/mask.h"

#include "lib/names/placeholders.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

void codec_debug_mask(struct codec *codec, struct debug_mask *mask) {
    CODEC_FIELDS(codec, mask, originals, first_line);
    CODEC_VEC(codec, mask->lines, codec_u32);
}

uint32_t debug_mask_set_lines(struct arena *arena, struct debug_mask *mask, const uint32_t *lines,
                              size_t count) {
    bool are_short = count < FIRST_LONG_LINE - FIRST_SHORT_LINE;
    for (size_t i = 0; i < count; i++) {
        VEC_PUSH(arena, mask->lines, lines[i]);
        are_short &= lines[i] < FIRST_LONG_LINE;
    }
    return mask->first_line = are_short ? FIRST_SHORT_LINE : FIRST_LONG_LINE;
}

bool debug_mask_restore_line(const struct debug_mask *mask, uint64_t *line) {
    if (!*line)
        return true;
    if (*line < mask->first_line || *line - mask->first_line >= mask->lines.count)
        return false;
    *line = mask->lines.items[*line - mask->first_line];
    return true;
}

const char *debug_mask_restore_message(struct arena *arena, const struct debug_mask *mask,
                                       const char *message) {
    struct buffer out = {.arena = arena};
    const char *copied = message;
    for (const char *at = message; (at = strstr(at, PLACEHOLDER_PREFIX));) {
        at += strlen(PLACEHOLDER_PREFIX);
        at += strspn(at, "0123456789");
        if (!text_starts_with(at, "x:") || !isdigit((unsigned char)at[2]))
            continue;
        char *end;
        uint64_t line = strtoull(at + 2, &end, 10);
        if (!debug_mask_restore_line(mask, &line))
            continue;
        buffer_printf(&out, "%.*s%u", (int)(at + 2 - copied), copied, (unsigned)line);
        copied = end;
    }
    buffer_append(&out, bytes_of(copied));
    return names_restore(arena, mask->originals, buffer_text(&out));
}

uint64_t debug_mask_hash(struct arena *arena, const struct debug_mask *mask) {
    struct debug_mask copy = *mask;
    return bytes_hash(ENCODE(arena, codec_debug_mask, &copy));
}
