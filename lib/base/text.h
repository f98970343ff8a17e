/* Terminated strings and lists of them. Text is bytes: nothing here assumes an encoding. */
#pragma once

#include "lib/base/map.h"

struct words VEC_OF(const char *);

bool text_equal(const char *a, const char *b);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* Returns what follows `prefix`, or NULL if `text` starts otherwise. */
const char *text_after(const char *text, const char *prefix);

/* Passes over UTF-8's byte-order mark, which some editors write. */
const char *text_after_mark(const char *text);

/* `list` ends with NULL. */
bool text_is_one_of(const char *text, const char *const *list);
bool text_starts_with_one_of(const char *text, const char *const *list);

char *text_copy(struct arena *arena, const char *text, size_t size);
char *text_clone(struct arena *arena, const char *text);
__attribute__((format(printf, 2, 3))) char *text_format(struct arena *arena, const char *format,
                                                        ...);

/* Parses a decimal number that fills all of `text`. */
bool text_to_number(const char *text, uint64_t *ret_number);

/* Splits at any of `separators`, leaving out empty pieces. */
struct words text_split(struct arena *arena, const char *text, const char *separators);

/* Spells control characters, other than tabs and line ends, as \xNN. */
const char *text_for_terminal(struct arena *arena, const char *text);

/* Spells those too. */
const char *text_for_line(struct arena *arena, const char *text);

const char *text_in_hex(struct arena *arena, struct bytes bytes);

/* For people: 1.5 MiB, 12 ms, 3 min 20 s. */
const char *text_of_size(struct arena *arena, uint64_t bytes);
const char *text_of_duration(struct arena *arena, uint64_t ms);

void words_append(struct arena *arena, struct words *words, struct words more);
bool words_contain(struct words words, const char *word);
struct map words_set(struct arena *arena, struct words words);
char *words_join(struct arena *arena, struct words words, const char *separator);

/* Compares two elements of a `struct words`, for sorting. */
int words_compare(const void *a, const void *b);

#define WORDS(...)                                                                                 \
    ((struct words){.items = (const char *[]){__VA_ARGS__},                                        \
                    .count = COUNT_OF(((const char *[]){__VA_ARGS__}))})
#define WORDS_ADD(arena, words, ...) words_append(arena, &(words), WORDS(__VA_ARGS__))
