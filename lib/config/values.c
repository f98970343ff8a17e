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
static const char *const splits[] = {"on", "off", "max", NULL};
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
        return parse_split(text, ret_number) ? NULL : "on, off or max";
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

/* The URL is shown in logs and in `status`, so it may hold no secret. */
const char *value_check_url(char *url) {
    static const char *const schemes[] = {"http://", "https://", "redis://", "file:///", NULL};
    for (char *at = url; isalpha((unsigned char)*at); at++)
        *at = (char)tolower((unsigned char)*at);
    if (!text_starts_with_one_of(url, schemes))
        return "start with http://, https://, redis:// or file:///";
    return *url != 'f' && strpbrk(url, "@?#")
               ? "have no password or query; put secrets in the file REMOTE_CREDENTIALS"
               : NULL;
}

const char *value_spell_number(struct arena *arena, enum setting_type type, uint64_t number) {
    return type == SETTING_SWITCH  ? switches[number]
           : type == SETTING_SPLIT ? splits[number]
           : type == SETTING_LAYOUT
               ? layouts[number]
               : text_format(arena, "%" PRIu64 "%s", number,
                             type == SETTING_SIZE && number < SMALLEST_BARE_SIZE ? " B" : "");
}
