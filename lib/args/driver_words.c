#include "lib/args/driver_words.h"

/* Returns the value of an option such as -o or --output, or NULL, and moves past a separate one. */
static const char *value_of(struct words words, size_t *at, const char *letter, const char *name) {
    const char *word = words.items[*at], *rest = text_after(word, name);
    if (text_equal(word, letter) || (rest && !*rest))
        return *at + 1 < words.count ? words.items[++*at] : NULL;
    return rest && *rest == '=' ? rest + 1 : text_after(word, letter);
}

struct driver_line driver_line_read(struct arena *arena, struct words words) {
    struct driver_line line = {0};
    for (size_t at = 1; at < words.count; at++) {
        const char *word = words.items[at], *value;
        if (text_starts_with(word, "-X") || text_equal(word, "-mllvm"))
            at++; /* that word is another tool's */
        else if (text_equal(word, "-c"))
            line.only_compiles = true;
        else if ((value = value_of(words, &at, "-B", "--prefix")))
            VEC_PUSH(arena, line.prefixes, value);
        else if (!text_starts_with(word, "-obj") &&
                 (value = value_of(words, &at, "-o", "--output")))
            line.output = value;
    }
    return line;
}
