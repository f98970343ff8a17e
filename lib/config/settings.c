#include "lib/config/settings.h"

#include "lib/base/file.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define ENVIRONMENT_PREFIX "OFFLOAD_LINKD_"

enum { MAX_CONFIG_BYTES = 1 << 20, MAX_JOBS = 4096, MAX_SECONDS = 1000000 };

static bool parse_choice(const char *text, const char *const *choices, uint64_t *ret_index) {
    for (uint64_t i = 0; choices[i]; i++) {
        if (strcasecmp(text, choices[i]) == 0) {
            *ret_index = i;
            return true;
        }
    }
    return false;
}

static bool parse_switch(const char *text, uint64_t *ret_on) {
    static const char *const spellings[] = {"off", "on",    "0",    "1", "no",
                                            "yes", "false", "true", NULL};
    bool known = parse_choice(text, spellings, ret_on);
    *ret_on %= 2;
    return known;
}

static bool parse_split(const char *text, uint64_t *ret_mode) {
    uint64_t on = 0;
    bool is_switch = parse_switch(text, &on);
    *ret_mode = !is_switch ? SPLIT_MAX : on ? SPLIT_ON : SPLIT_OFF;
    return is_switch || strcasecmp(text, "max") == 0;
}

static bool parse_jobs(const char *text, uint64_t *ret_jobs) {
    return text_to_number(text, ret_jobs) && *ret_jobs <= MAX_JOBS;
}

static bool parse_seconds(const char *text, uint64_t *ret_seconds) {
    return text_to_number(text, ret_seconds) && *ret_seconds <= MAX_SECONDS;
}

bool settings_parse_size(const char *text, uint64_t *ret_size) {
    static const char prefixes[] = "KMGT";
    size_t digits = strspn(text, "0123456789.");
    char *end;
    double size = strtod(text, &end);
    if (!digits || end != text + digits)
        return false;
    const char *unit = end + strspn(end, " \t");
    const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    uint64_t ending;
    if (!parse_choice(prefix ? unit + 1 : unit,
                      (const char *const[]){"", "b", prefix ? "i" : NULL, "ib", NULL}, &ending))
        return false;
    for (const char *power = prefixes; prefix && power <= prefix; power++)
        size *= ending == 1 ? 1000 : 1024;
    if (size < 1 || size >= 0x1p63)
        return false;
    *ret_size = (uint64_t)size;
    return true;
}

#define FIELD(name) offsetof(struct settings, name)

static const struct setting {
    const char *key;
    size_t field;
    bool (*parse_number)(const char *text, uint64_t *ret_number); /* NULL for a path */
    const char *expected;
    bool per_daemon;
} table[] = {
    {"SPLIT", FIELD(split), parse_split, "on, off or max", false},
    {"DISABLE", FIELD(disable), parse_switch, "on or off", false},
    {"VERIFY", FIELD(verify), parse_switch, "on or off", false},
    {"LLVM_DIR", FIELD(llvm_dir), NULL, NULL, false},
    {"SOCKET", FIELD(socket), NULL, NULL, true},
    {"CACHE_DIR", FIELD(cache_dir), NULL, NULL, true},
    {"MAX_SIZE", FIELD(max_size), settings_parse_size, "a size such as 500M or 10 GiB", true},
    {"JOBS", FIELD(jobs), parse_jobs, "a number up to 4096", true},
    {"MAX_MEMORY", FIELD(max_memory), settings_parse_size, "a size such as 500M or 10 GiB", true},
    {"IDLE_TIMEOUT", FIELD(idle_timeout_s), parse_seconds, "a number of seconds", true},
    {"STALL_TIMEOUT", FIELD(stall_timeout_s), parse_seconds, "a number of seconds", true},
};

static const struct settings defaults = {
    .max_size = UINT64_C(10) << 30, .idle_timeout_s = 30 * 60, .stall_timeout_s = 15};

/* Takes off white space, then a pair of quotes. */
static const char *trim(struct arena *arena, const char *text, size_t size) {
    for (; size && isspace((unsigned char)*text); size--)
        text++;
    while (size && isspace((unsigned char)text[size - 1]))
        size--;
    bool quoted = size >= 2 && strchr("\"'", *text) && text[size - 1] == *text;
    return quoted ? text_copy(arena, text + 1, size - 2) : text_copy(arena, text, size);
}

/* An empty variable counts as unset. */
static const char *environment(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* A relative path starts from `base`. */
static int assign(struct settings *settings, const struct setting *setting, const char *value,
                  const char *base, const char *origin, struct diag *diag) {
    struct arena *arena = diag->arena;
    void *field = (char *)settings + setting->field;
    if (setting->parse_number) {
        if (!setting->parse_number(trim(arena, value, strlen(value)), field))
            return diag_error(diag, -EINVAL, "%s: %s is '%s', but must be %s", origin, setting->key,
                              value, setting->expected);
        return 0;
    }
    if (text_starts_with(value, "~/") && environment("HOME"))
        value = text_format(arena, "%s%s", environment("HOME"), value + 1);
    else if (value[0] != '/' && base)
        value = text_format(arena, "%s/%s", base, value);
    *(const char **)field = path_absolute(arena, value);
    return 0;
}

static int read_line(struct settings *settings, const char *line, const char *path, size_t number,
                     struct diag *diag) {
    struct arena *arena = diag->arena;
    size_t size = 0;
    while (line[size] && !(line[size] == '#' && (!size || isspace((unsigned char)line[size - 1]))))
        size++;
    line = text_copy(arena, line, size);
    if (!*trim(arena, line, size))
        return 0;

    const char *origin = text_format(arena, "%s:%zu", path, number);
    const char *equals = strchr(line, '=');
    if (!equals)
        return diag_error(diag, -EINVAL, "%s: expected KEY = value", origin);
    const char *key = trim(arena, line, (size_t)(equals - line));
    const char *value = trim(arena, equals + 1, strlen(equals + 1));
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (strcasecmp(key, table[i].key) == 0)
            return *value
                       ? assign(settings, &table[i], value, path_dirname(arena, path), origin, diag)
                       : 0;
    return diag_error(diag, -EINVAL, "%s: unknown setting '%s'", origin, key);
}

static int read_file(struct settings *settings, const char *path, struct diag *diag) {
    struct stat status;
    if (stat(path, &status) == 0 && status.st_size > MAX_CONFIG_BYTES)
        return diag_error(diag, -EFBIG, "%s: a configuration file is limited to 1 MiB", path);
    struct bytes contents;
    int r = file_read(diag->arena, path, &contents);
    if (r < 0)
        return diag_error(diag, r, "cannot read %s: %s", path, strerror(-r));
    const char *text = (const char *)contents.data;
    if (strlen(text) != contents.size)
        return diag_error(diag, -EINVAL, "%s has NUL bytes; save it as UTF-8", path);
    if (text_starts_with(text, "\xef\xbb\xbf"))
        text += 3;
    for (size_t number = 1; r == 0 && *text; number++) {
        size_t size = strcspn(text, "\r\n");
        r = read_line(settings, text_copy(diag->arena, text, size), path, number, diag);
        text += size + (text[size] != 0) + text_starts_with(text + size, "\r\n");
    }
    return r;
}

static const char *xdg_path(struct arena *arena, const char *variable, const char *under_home,
                            const char *name) {
    const char *base = environment(variable), *home = environment("HOME");
    if (base && base[0] == '/')
        return text_format(arena, "%s/%s", base, name);
    return home && home[0] == '/' ? text_format(arena, "%s/%s/%s", home, under_home, name) : NULL;
}

static int read_files(struct settings *settings, struct diag *diag) {
    const char *named = environment(ENVIRONMENT_PREFIX "CONFIG");
    if (named)
        return read_file(settings, named, diag);
    const char *paths[] = {"/etc/offload-linkd.conf", xdg_path(diag->arena, "XDG_CONFIG_HOME",
                                                               ".config", "offload-linkd.conf")};
    int r = 0;
    for (size_t i = 0; r == 0 && i < COUNT_OF(paths); i++)
        if (paths[i] && file_exists(paths[i]))
            r = read_file(settings, paths[i], diag);
    return r;
}

static bool is_on_network(struct arena *arena, const char *path) {
    enum { LUSTRE = 0x0bd00bd0, GPFS = 0x47504653, BEEGFS = 0x19830326 };
    static const uint32_t types[] = {
        NFS_SUPER_MAGIC, SMB2_SUPER_MAGIC, CIFS_SUPER_MAGIC, CEPH_SUPER_MAGIC,
        AFS_SUPER_MAGIC, V9FS_MAGIC,       LUSTRE,           GPFS,
        BEEGFS};
    struct statfs status;
    for (; statfs(path, &status) < 0; path = path_dirname(arena, path))
        if (text_equal(path, "/"))
            return false;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if ((uint32_t)status.f_type == types[i])
            return true;
    return false;
}

/* SQLite's write-ahead log needs shared memory, which machines do not share over a network. */
static const char *default_cache_dir(struct arena *arena) {
    const char *path = xdg_path(arena, "XDG_CACHE_HOME", ".cache", "offload-linkd");
    if (path && !is_on_network(arena, path))
        return path;
    return text_format(arena, "/var/tmp/offload-linkd-%u", geteuid());
}

int settings_load(struct settings *ret_settings, struct diag *diag) {
    struct settings settings = defaults;
    int r = read_files(&settings, diag);
    for (size_t i = 0; r == 0 && i < COUNT_OF(table); i++) {
        const char *name = text_format(diag->arena, ENVIRONMENT_PREFIX "%s", table[i].key);
        if (environment(name))
            r = assign(&settings, &table[i], environment(name), NULL, name, diag);
    }
    if (r < 0)
        return r;
    if (!settings.cache_dir)
        settings.cache_dir = default_cache_dir(diag->arena);
    *ret_settings = settings;
    return 0;
}

struct words settings_daemon_environment(struct arena *arena, const struct settings *settings) {
    struct words variables = {0};
    WORDS_ADD(arena, variables, ENVIRONMENT_PREFIX "CONFIG=/dev/null");
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        const void *field = (const char *)settings + table[i].field;
        const char *value = table[i].parse_number ? NULL : *(const char *const *)field;
        if (table[i].parse_number &&
            memcmp(field, (const char *)&defaults + table[i].field, sizeof(uint64_t)) != 0)
            value = text_format(arena, "%" PRIu64, *(const uint64_t *)field);
        if (table[i].per_daemon && value)
            WORDS_ADD(arena, variables,
                      text_format(arena, ENVIRONMENT_PREFIX "%s=%s", table[i].key, value));
    }
    return variables;
}
