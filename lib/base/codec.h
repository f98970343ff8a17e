/* The one binary encoding, for frames, job parameters and cache entries.
 *
 * A number is unsigned LEB128. Bytes are a number and that many bytes. Text is bytes that end in
 * their only NUL. A list is a count and its elements.
 *
 * One function describes each type in both directions, so that the two cannot drift apart. Reading
 * never copies: the results point into the input. After a fault every read gives an empty value. */
#pragma once

#include "lib/base/sealed_file.h"
#include "lib/base/text.h"

struct codec {
    struct arena *arena;
    bool reading;
    bool failed;
    struct bytes unread;
    struct bytes_list pieces; /* written so far; large runs are borrowed, not copied */
    struct buffer tail;

    /* In a frame, large blobs travel as files beside the bytes. A writer adds at most so many. */
    struct sealed_files files;
    size_t most_files;
};

struct codec codec_writer(struct arena *arena);
struct codec codec_reader(struct arena *arena, struct bytes input);

/* Ends reading. Returns -EBADMSG unless the input was well formed and is used up. */
int codec_finish(const struct codec *codec);

/* Ends writing, with the output in pieces or in one. */
struct bytes_list codec_pieces(struct codec *codec);
struct bytes codec_flatten(struct codec *codec);

void codec_u64(struct codec *codec, uint64_t *value);
void codec_u32(struct codec *codec, uint32_t *value);
void codec_bool(struct codec *codec, bool *value);
void codec_bytes(struct codec *codec, struct bytes *value);
void codec_words(struct codec *codec, struct words *value);
void codec_bytes_list(struct codec *codec, struct bytes_list *value);

/* NULL is written as "". */
void codec_text(struct codec *codec, const char **value);

/* Codes up to eight fields of the struct that `owner` points to, in order, each by its type. */
#define CODEC_FIELDS(codec, owner, ...)                                                            \
    CODEC_NINTH_(__VA_ARGS__, 8, 7, 6, 5, 4, 3, 2, 1, 0)(codec, owner, __VA_ARGS__)
#define CODEC_NINTH_(a, b, c, d, e, f, g, h, count, ...) CODEC_##count##_
#define CODEC_1_(codec, owner, field)                                                              \
    _Generic(&(owner)->field,                                                                      \
        uint64_t *: codec_u64,                                                                     \
        uint32_t *: codec_u32,                                                                     \
        bool *: codec_bool,                                                                        \
        struct bytes *: codec_bytes,                                                               \
        struct words *: codec_words,                                                               \
        struct bytes_list *: codec_bytes_list,                                                     \
        const char **: codec_text)(codec, &(owner)->field)
#define CODEC_2_(c, o, field, ...) (CODEC_1_(c, o, field), CODEC_1_(c, o, __VA_ARGS__))
#define CODEC_3_(c, o, field, ...) (CODEC_1_(c, o, field), CODEC_2_(c, o, __VA_ARGS__))
#define CODEC_4_(c, o, field, ...) (CODEC_1_(c, o, field), CODEC_3_(c, o, __VA_ARGS__))
#define CODEC_5_(c, o, field, ...) (CODEC_1_(c, o, field), CODEC_4_(c, o, __VA_ARGS__))
#define CODEC_6_(c, o, field, ...) (CODEC_1_(c, o, field), CODEC_5_(c, o, __VA_ARGS__))
#define CODEC_7_(c, o, field, ...) (CODEC_1_(c, o, field), CODEC_6_(c, o, __VA_ARGS__))
#define CODEC_8_(c, o, field, ...) (CODEC_1_(c, o, field), CODEC_7_(c, o, __VA_ARGS__))

/* Codes `value`, and returns it, or what was read. Reading `limit` or more is a fault. */
uint32_t codec_below(struct codec *codec, uint32_t value, uint32_t limit);

#define CODEC_ENUM(codec, value, limit)                                                            \
    do {                                                                                           \
        uint32_t coded_ = codec_below(codec, value, limit);                                        \
        if ((codec)->reading)                                                                      \
            (value) = coded_;                                                                      \
    } while (0)

/* These code a vector: each item by a function, or by those of its fields. A count is believed only
 * so far, so that a false one cannot claim much memory. */
enum { CODEC_MOST_RESERVED = 1 << 14 };
#define CODEC_VEC(codec, vec, code_item)                                                           \
    CODEC_EACH_(codec, vec, code_item(codec, &(vec).items[at_]))
#define CODEC_VEC_FIELDS(codec, vec, ...)                                                          \
    CODEC_EACH_(codec, vec, CODEC_FIELDS(codec, &(vec).items[at_], __VA_ARGS__))
#define CODEC_EACH_(codec, vec, coding)                                                            \
    do {                                                                                           \
        uint64_t total_ = (vec).count;                                                             \
        codec_u64(codec, &total_);                                                                 \
        if ((codec)->reading && total_ && total_ <= CODEC_MOST_RESERVED)                           \
            (vec).items = arena_extend((codec)->arena, (void *)(vec).items, &(vec).capacity,       \
                                       (vec).count, total_, sizeof *(vec).items);                  \
        for (size_t at_ = 0; at_ < total_ && !(codec)->failed; at_++) {                            \
            if ((codec)->reading)                                                                  \
                VEC_PUSH((codec)->arena, vec, (__typeof__(*(vec).items)){0});                      \
            coding;                                                                                \
        }                                                                                          \
    } while (0)

/* Whole values, through their coding function. DECODE evaluates to codec_finish's result, and
 * needs `value` zeroed. */
#define ENCODE_WITH(finish, arena, code, value)                                                    \
    __extension__({                                                                                \
        struct codec writer_ = codec_writer(arena);                                                \
        code(&writer_, value);                                                                     \
        finish(&writer_);                                                                          \
    })
#define ENCODE(arena, code, value) ENCODE_WITH(codec_flatten, arena, code, value)
#define ENCODE_PIECES(arena, code, value) ENCODE_WITH(codec_pieces, arena, code, value)
#define DECODE(arena, input, code, value)                                                          \
    __extension__({                                                                                \
        struct codec reader_ = codec_reader(arena, input);                                         \
        code(&reader_, value);                                                                     \
        codec_finish(&reader_);                                                                    \
    })
