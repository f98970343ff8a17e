#include "daemon/cli/arguments.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

bool arguments_take(struct words *arguments, const char *flag) {
    size_t kept = 0, count = arguments->count;
    for (size_t i = 0; i < count; i++)
        if (!text_equal(arguments->items[i], flag))
            arguments->items[kept++] = arguments->items[i];
    arguments->count = kept;
    return kept < count;
}

const char *arguments_shift(struct words *arguments) {
    if (!arguments->count || arguments->items[0][0] == '-')
        return NULL;
    arguments->count--;
    return *arguments->items++;
}

bool arguments_remain(struct words arguments, struct words known, struct diag *diag) {
    if (!arguments.count)
        return false;
    const char *suggestion = arguments_suggest(diag->arena, arguments.items[0], known);
    return diag_error(diag, true, "unexpected argument '%s'%s", arguments.items[0],
                      *suggestion ? suggestion : "; see offload-linkd --help");
}

/* Counts the letters to add, drop, change or swap, ignoring case; but only up to `limit` + 1. */
static size_t distance(const char *a, const char *b, size_t limit) {
    for (; *a && tolower((unsigned char)*a) == tolower((unsigned char)*b); b++)
        a++;
    if (!*a || !*b || !limit)
        return strnlen(*a ? a : b, limit + 1);
    bool is_swap = a[1] == b[0] && b[1] == a[0];
    size_t choices[] = {distance(a + 1, b, limit - 1), distance(a, b + 1, limit - 1),
                        distance(a + 1 + is_swap, b + 1 + is_swap, limit - 1)};
    size_t least = limit;
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        least = choices[i] < least ? choices[i] : least;
    return least + 1;
}

const char *arguments_suggest(struct arena *arena, const char *typed, struct words known) {
    enum { NEAR = 2 };
    const char *best = NULL, *bare = typed + strspn(typed, "-");
    size_t least = NEAR + 1;
    VEC_EACH (word, known) {
        const char *other = *word + strspn(*word, "-");
        bool is_start = strlen(bare) > NEAR && strncasecmp(bare, other, strlen(bare)) == 0;
        size_t edits = is_start ? 0 : distance(bare, other, NEAR);
        if (edits < least && edits < strlen(bare)) {
            best = *word;
            least = edits;
        }
    }
    return best ? text_format(arena, "; did you mean '%s'?", best) : "";
}
