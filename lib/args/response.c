#include "lib/args/response.h"

#include "lib/base/file.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

struct words response_split(struct arena *arena, const char *text) {
    struct words words = {0};
    char *word = arena_alloc(arena, strlen(text) + 1, 1), *end = word;
    char quote = 0;
    for (const char *at = text;; at++) {
        if (!*at || (!quote && strchr(" \t\r\n", *at))) {
            if (end > word) {
                VEC_PUSH(arena, words, word);
                word = ++end;
            }
            if (!*at)
                return words;
        } else if (*at == '\\' && at[1]) {
            *end++ = *++at;
        } else if (quote ? *at == quote : *at == '"' || *at == '\'') {
            quote = (char)(quote ? 0 : *at);
        } else {
            *end++ = *at;
        }
    }
}

const char *response_quote(struct arena *arena, struct words words) {
    struct buffer text = {.arena = arena};
    VEC_EACH (word, words) {
        buffer_append(&text, bytes_of("\""));
        for (const char *at = *word; *at; at++) {
            if (*at == '"' || *at == '\\')
                buffer_append(&text, bytes_of("\\"));
            buffer_append_le(&text, (uint8_t)*at, 1);
        }
        buffer_append(&text, bytes_of("\"\n"));
    }
    return buffer_text(&text);
}

struct expansion {
    struct words words;
    size_t files;
    size_t bytes;
    struct diag *diag;
};

static int read_words(struct expansion *expansion, const char *path, struct words *ret_words) {
    struct diag *diag = expansion->diag;
    struct stat status;
    if (stat(path, &status) == 0)
        expansion->bytes += (size_t)status.st_size;
    if (expansion->bytes > RESPONSE_MAX_BYTES || ++expansion->files > RESPONSE_MAX_FILES)
        return diag_error(diag, -E2BIG, "%s: response files are limited to %d MiB in %d files",
                          path, RESPONSE_MAX_BYTES >> 20, RESPONSE_MAX_FILES);
    struct bytes contents;
    int r = file_read(diag->arena, path, &contents);
    if (r < 0)
        return diag_error(diag, r, "cannot read response file %s: %s", path, strerror(-r));
    const char *text = (const char *)contents.data;
    if (strlen(text) != contents.size)
        return diag_error(diag, -EINVAL, "response file %s has NUL bytes; save it as UTF-8", path);
    const char *after_mark = text_after(text, "\xef\xbb\xbf");
    *ret_words = response_split(diag->arena, after_mark ? after_mark : text);
    return 0;
}

static int expand(struct expansion *expansion, struct words words, int depth) {
    VEC_EACH (word, words) {
        const char *path = text_after(*word, "@");
        if (!path || !file_exists(path)) {
            VEC_PUSH(expansion->diag->arena, expansion->words, *word);
            continue;
        }
        if (depth == RESPONSE_MAX_DEPTH)
            return diag_error(expansion->diag, -ELOOP,
                              "response file %s includes itself, or is nested over %d deep", path,
                              RESPONSE_MAX_DEPTH);
        struct words inner = {0};
        int r = read_words(expansion, path, &inner);
        if (r == 0)
            r = expand(expansion, inner, depth + 1);
        if (r < 0)
            return r;
    }
    return 0;
}

int response_expand(struct words words, struct words *ret_words, struct diag *diag) {
    struct expansion expansion = {.diag = diag};
    int r = expand(&expansion, words, 0);
    if (r == 0)
        *ret_words = expansion.words;
    return r;
}
