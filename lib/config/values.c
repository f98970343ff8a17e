#include "lib/config/values.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_SECONDS = 1000000, SMALLEST_BARE_SIZE = 1024 };

static bool parse_choice(const char *text, const char *const *choices, uint64_t *ret_index) {
    for (uint64_t i = 0; choices[i]; i++) {
        if (strcasecmp(text, choices[i]) == 0) {
            *ret_index = i;
            return true;
        }
    }
    return false;
}

/* The first spelling of each value is at the value's index. */
static const char *const switches[] = {"off", "on", "0", "1", "no", "yes", "false", "true", NULL};
static const char *const splits[] = {"on", "off", "max", "files", NULL};
static const char *const layouts[] = {"folders", "bazel", NULL};

static bool parse_switch(const char *text, uint64_t *ret_on) {
    bool known = parse_choice(text, switches, ret_on);
    *ret_on %= 2;
    return known;
}

static bool parse_split(const char *text, uint64_t *ret_mode) {
    uint64_t on = 0;
    bool is_switch = parse_switch(text, &on);
    *ret_mode = on ? SPLIT_ON : SPLIT_OFF;
    return is_switch || parse_choice(text, splits, ret_mode);
}

const char *value_skip_spaces(const char *text) {
    for (;;) {
        if (isspace((unsigned char)*text))
            text++;
        else if (text_starts_with(text, "\u00a0"))
            text += strlen("\u00a0");
        else if (text_starts_with(text, "\u202f"))
            text += strlen("\u202f");
        else
            return text;
    }
}

char *value_trim(struct arena *arena, const char *text) {
    text = value_skip_spaces(text);
    size_t size = 0;
    for (const char *at = text; *at; at = value_skip_spaces(at + 1))
        size = (size_t)(at + 1 - text);
    bool quoted =
        size >= 2 && strchr("\"'", *text) && memchr(text + 1, *text, size - 1) == text + size - 1;
    return quoted ? text_copy(arena, text + 1, size - 2) : text_copy(arena, text, size);
}

bool value_parse_size(const char *text, uint64_t *ret_size) {
    static const char prefixes[] = "KMGT";
    size_t digits = strspn(text, "0123456789.");
    char *end;
    double size = strtod(text, &end);
    if (!digits || end != text + digits)
        return false;
    const char *unit = value_skip_spaces(end);
    const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    uint64_t ending;
    if (!parse_choice(prefix ? unit + 1 : unit,
                      (const char *const[]){"", "b", prefix ? "i" : NULL, "ib", NULL}, &ending))
        return false;
    for (const char *power = prefixes; prefix && power <= prefix; power++)
        size *= ending == 1 ? 1000 : 1024;
    /* ccache reads a small bare number as gigabytes, and other tools as bytes. */
    if (size < (*unit ? 1 : SMALLEST_BARE_SIZE) || size >= 0x1p63)
        return false;
    *ret_size = (uint64_t)size;
    return true;
}

const char *value_parse_number(enum setting_type type, const char *text, uint64_t *ret_number) {
    switch (type) {
    case SETTING_SWITCH:
        return parse_switch(text, ret_number) ? NULL : "on or off";
    case SETTING_SPLIT:
        return parse_split(text, ret_number) ? NULL : "on, off, max or files";
    case SETTING_LAYOUT:
        return parse_choice(text, layouts, ret_number) ? NULL : "folders or bazel";
    case SETTING_SIZE:
        return value_parse_size(text, ret_number) ? NULL
                                                  : "a size with its unit, such as 500M or 10 GiB";
    case SETTING_NUMBER:
        return text_to_number(text, ret_number) && *ret_number <= MAX_JOBS ? NULL
                                                                           : "a number up to 4096";
    default:
        return text_to_number(text, ret_number) && *ret_number <= MAX_SECONDS
                   ? NULL
                   : "a number of seconds";
    }
}

/* It goes into a host name or a signature as it is. */
static bool is_plain_name(const char *text, size_t size) {
    for (size_t i = 0; i < size; i++)
        if (!isalnum((unsigned char)text[i]) && (!i || !strchr("-_.", text[i])))
            return false;
    return size;
}

/* A URL cannot name an object with . or .. in its path. */
static const char *check_bucket(const char *path) {
    if (!is_plain_name(path, strcspn(path, "/")) || strstr(path, "/./") || strstr(path, "/../") ||
        text_ends_with(path, "/.") || text_ends_with(path, "/.."))
        return "be s3://BUCKET/PREFIX, with no . or .. in it; a server's address goes in "
               "S3_ENDPOINT";
    return NULL;
}

const char *value_check_text(enum setting_type type, char *text) {
    static const char *const web[] = {"http://", "https://", NULL};
    static const char *const others[] = {"s3://", "redis://", "file:///", NULL};
    if (type == SETTING_REGION)
        return is_plain_name(text, strlen(text)) ? NULL : "be a name such as eu-west-1";
    for (char *at = text; isalpha((unsigned char)*at); at++)
        *at = (char)tolower((unsigned char)*at);
    if (type == SETTING_ENDPOINT && !text_starts_with_one_of(text, web))
        return "start with http:// or https://";
    if (!text_starts_with_one_of(text, web) && !text_starts_with_one_of(text, others))
        return "start with http://, https://, s3://, redis:// or file:///";
    /* A URL is shown in logs and in `status`, so it may hold no secret. */
    if (*text != 'f' && strpbrk(text, "@?#"))
        return "have no password or query; put secrets in the file REMOTE_CREDENTIALS";
    if (type == SETTING_ENDPOINT && strchr("/:", strstr(text, "://")[strlen("://")]))
        return "name a host";
    return text_starts_with(text, "s3://") ? check_bucket(text_after(text, "s3://")) : NULL;
}

const char *value_spell_number(struct arena *arena, enum setting_type type, uint64_t number) {
    return type == SETTING_SWITCH  ? switches[number]
           : type == SETTING_SPLIT ? splits[number]
           : type == SETTING_LAYOUT
               ? layouts[number]
               : text_format(arena, "%" PRIu64 "%s", number,
                             type == SETTING_SIZE && number < SMALLEST_BARE_SIZE ? " B" : "");
}
