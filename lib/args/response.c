#include "lib/args/response.h"

#include "lib/base/file.h"

#include <errno.h>
#include <string.h>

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

struct response_file {
    struct words words;
    size_t size;
};

struct expansion {
    struct map known; /* a path, to its index in `read` */
    VEC(struct response_file) read;
    struct words *words; /* NULL while only measuring */
    size_t files;
    size_t bytes;
    struct diag *diag;
};

static int refuse_size(const char *path, struct diag *diag) {
    return diag_error(diag, -E2BIG, "%s: response files are limited to %d MiB in %d files", path,
                      RESPONSE_MAX_BYTES >> 20, RESPONSE_MAX_FILES);
}

static int read_file(struct expansion *expansion, const char *path) {
    struct diag *diag = expansion->diag;
    struct bytes contents;
    int r = file_read_at_most(diag->arena, path, RESPONSE_MAX_BYTES - expansion->bytes, &contents);
    if (r == -EFBIG)
        return refuse_size(path, diag);
    if (r < 0)
        return diag_error(diag, r, "cannot read response file %s: %s", path, strerror(-r));
    const char *text = (const char *)contents.data;
    if (strlen(text) != contents.size)
        return diag_error(diag, -EINVAL, "response file %s has NUL bytes; save it as UTF-8", path);
    VEC_PUSH(
        diag->arena, expansion->read,
        (struct response_file){response_split(diag->arena, text_after_mark(text)), contents.size});
    return 0;
}

static int expand(struct expansion *expansion, struct words words, int depth) {
    VEC_EACH (word, words) {
        const char *path = *word + 1;
        if (**word != '@' || (!map_has(&expansion->known, bytes_of(path)) && !file_exists(path))) {
            if (expansion->words)
                VEC_PUSH(expansion->diag->arena, *expansion->words, *word);
            continue;
        }
        if (depth == RESPONSE_MAX_DEPTH)
            return diag_error(expansion->diag, -ELOOP,
                              "response file %s includes itself, or is nested over %d deep", path,
                              RESPONSE_MAX_DEPTH);
        uint32_t index =
            *map_at(&expansion->known, bytes_of(path), (uint32_t)expansion->read.count);
        int r = index == expansion->read.count ? read_file(expansion, path) : 0;
        if (r < 0)
            return r;
        struct response_file file = expansion->read.items[index];
        expansion->bytes += file.size;
        if (expansion->bytes > RESPONSE_MAX_BYTES || ++expansion->files > RESPONSE_MAX_FILES)
            return refuse_size(path, expansion->diag);
        if ((r = expand(expansion, file.words, depth + 1)) < 0)
            return r;
    }
    return 0;
}

int response_expand(struct words words, struct words *ret_words, struct diag *diag) {
    /* Measuring first means that a refusal costs only one copy of each file, however often small
     * files repeat each other. */
    struct expansion expansion = {.known = {.arena = diag->arena}, .diag = diag};
    int r = expand(&expansion, words, 0);
    if (r < 0)
        return r;
    struct words expanded = {0};
    expansion.words = &expanded;
    expansion.files = expansion.bytes = 0;
    r = expand(&expansion, words, 0);
    if (r == 0)
        *ret_words = expanded;
    return r;
}

bool response_names_a_stream(struct words words) {
    struct stat status;
    VEC_EACH (word, words)
        if (**word == '@' && stat(*word + 1, &status) == 0 && !S_ISREG(status.st_mode))
            return true;
    return false;
}
