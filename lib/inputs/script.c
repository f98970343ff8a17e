#include "lib/inputs/script.h"

#include <string.h>

#define SEPARATORS " \t\r\n\f\v,;"

/* Returns a parenthesis, a word or a quoted name; or NULL at the end. */
static const char *next_token(struct arena *arena, const char **rest) {
    const char *at = *rest + strspn(*rest, SEPARATORS);
    while (text_starts_with(at, "/*")) {
        const char *end = strstr(at + 2, "*/");
        at = end ? end + 2 + strspn(end + 2, SEPARATORS) : "";
    }
    if (!*at)
        return NULL;
    bool quoted = *at == '"';
    size_t size = quoted                     ? strcspn(++at, "\"")
                  : *at == '(' || *at == ')' ? 1
                                             : strcspn(at, SEPARATORS "()\"");
    *rest = at + size + (quoted && at[size]);
    return text_copy(arena, at, size);
}

static void read_list(struct arena *arena, const char **rest, struct words *list) {
    int depth = 0;
    for (const char *token; (token = next_token(arena, rest));) {
        int change = text_equal(token, "(") - text_equal(token, ")");
        depth += change;
        if (depth <= 0)
            return;
        if (!change && !text_equal(token, "AS_NEEDED"))
            VEC_PUSH(arena, *list, token);
    }
}

struct script script_read(struct arena *arena, struct bytes text) {
    static const char *const input_commands[] = {"INPUT", "GROUP", "STARTUP", NULL};
    struct script script = {0};
    const char *rest = text_after_mark(bytes_to_text(arena, text));
    for (const char *token; (token = next_token(arena, &rest));) {
        if (text_is_one_of(token, input_commands))
            read_list(arena, &rest, &script.inputs);
        else if (text_equal(token, "EXTERN"))
            script.wants_symbols = true;
        else if (text_equal(token, "SEARCH_DIR"))
            read_list(arena, &rest, &script.library_paths);
        else if (text_equal(token, "INCLUDE") && (token = next_token(arena, &rest)))
            VEC_PUSH(arena, script.inputs, token);
    }
    return script;
}
