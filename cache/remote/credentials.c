#include "cache/remote/credentials.h"

#include "lib/config/lines.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

static bool parse(struct arena *arena, const char *line, struct credentials *credentials) {
    struct words fields = text_split(arena, line, " \t");
    if (fields.count == 2 && strcasecmp(fields.items[0], "Bearer") == 0) {
        credentials->token = fields.items[1];
        /* It goes into a header as it is. */
        return text_equal(credentials->token, text_for_line(arena, credentials->token));
    }
    line += strspn(line, " \t");
    const char *colon = strchr(line, ':'), *end = line + strlen(line);
    if (!colon)
        return false;
    while (strchr(" \t", end[-1]))
        end--;
    credentials->user = text_copy(arena, line, (size_t)(colon - line));
    credentials->password = text_copy(arena, colon + 1, (size_t)(end - colon - 1));
    return true;
}

int credentials_load(const struct settings *settings, struct credentials *ret_credentials,
                     struct diag *diag) {
    const char *path = settings->remote_credentials;
    struct words lines = {0}, filled = {0};
    struct credentials credentials = {0};
    int r = path ? lines_read(path, &lines, diag) : 0;
    if (r < 0)
        return r;
    VEC_EACH (line, lines)
        if (!strchr("#", (*line)[strspn(*line, " \t")]))
            VEC_PUSH(diag->arena, filled, *line);
    if (path && (filled.count != 1 || !parse(diag->arena, filled.items[0], &credentials)))
        return diag_error(diag, -EINVAL, "%s: expected one line, USER:PASSWORD or Bearer TOKEN",
                          path);
    *ret_credentials = credentials;
    return 0;
}
