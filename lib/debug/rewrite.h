/* Reads a DWARF section from start to end while writing a changed copy, and remembers where each
 * byte went, for whatever refers to it. After a fault, every read gives 0 or "". */
#pragma once

#include "lib/debug/mask.h"

/* From this offset on, until the next move, the old bytes are at that one. */
struct move {
    size_t from;
    size_t to;
};

struct rewrite {
    const struct debug_mask *mask;
    struct bytes in;
    size_t at;     /* the next byte to read */
    size_t copied; /* those from here to `at` are read, and will be copied unless dropped */
    struct buffer out;
    VEC(struct move) moves;
    bool failed; /* it is damaged, or has a form that we do not know */
};

struct rewrite rewrite_begin(struct arena *arena, const struct debug_mask *mask, struct bytes in);

/* True while there is more to read before `end`, and no fault. */
bool rewrite_is_before(const struct rewrite *rewrite, size_t end);

void rewrite_skip(struct rewrite *rewrite, uint64_t size);
uint64_t rewrite_read(struct rewrite *rewrite, size_t width);
uint64_t rewrite_read_uleb(struct rewrite *rewrite);
int64_t rewrite_read_sleb(struct rewrite *rewrite);
const char *rewrite_read_text(struct rewrite *rewrite);

/* Copies what has been read, so that `out` can be added to. Returns its size. */
size_t rewrite_flush(struct rewrite *rewrite);

/* Leaves out what has been read since `start`, which is not before the last flush. */
void rewrite_drop(struct rewrite *rewrite, size_t start);

/* Puts `value` in the place of the `width` bytes just read. */
void rewrite_replace(struct rewrite *rewrite, uint64_t value, size_t width);

/* Reads a terminated string, and writes it with its placeholders restored. */
void rewrite_restore_text(struct rewrite *rewrite);

/* A part of the section that starts with its own length, in 32 bits. */
struct measured {
    size_t end;       /* in the input */
    size_t length_at; /* in the output */
};

struct measured rewrite_open_measured(struct rewrite *rewrite);

/* Corrects the length. All of the part must have been read. */
void rewrite_close_measured(struct rewrite *rewrite, struct measured part);

/* Where the byte at `offset` of the input is in the output. */
uint64_t rewrite_moved(const struct rewrite *rewrite, uint64_t offset);

void buffer_append_uleb(struct buffer *buffer, uint64_t value);
void buffer_append_sleb(struct buffer *buffer, int64_t value);
void buffer_append_terminated(struct buffer *buffer, const char *text);
