#include "lib/config/settings.h"

#include "lib/base/file.h"
#include "lib/config/lines.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { MAX_SECONDS = 1000000 };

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

/* Returns NULL, or what it should have been. */
static const char *parse_number(enum setting_type type, const char *text, uint64_t *ret_number) {
    switch (type) {
    case SETTING_SWITCH:
        return parse_switch(text, ret_number) ? NULL : "on or off";
    case SETTING_SPLIT:
        return parse_split(text, ret_number) ? NULL : "on, off or max";
    case SETTING_LAYOUT:
        return parse_choice(text, layouts, ret_number) ? NULL : "folders or bazel";
    case SETTING_SIZE:
        return settings_parse_size(text, ret_number) ? NULL : "a size such as 500M or 10 GiB";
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
static const char *check_url(char *url) {
    static const char *const schemes[] = {"http://", "https://", "redis://", "file:///", NULL};
    for (char *at = url; isalpha((unsigned char)*at); at++)
        *at = (char)tolower((unsigned char)*at);
    if (!text_starts_with_one_of(url, schemes))
        return "start with http://, https://, redis:// or file:///";
    return *url != 'f' && strpbrk(url, "@?#")
               ? "have no password or query; put secrets in the file REMOTE_CREDENTIALS"
               : NULL;
}

#define FIELD(name) offsetof(struct settings, name)

const struct setting setting_table[] = {
    {"SPLIT", SETTING_SPLIT, SCOPE_LINK, FIELD(split)},
    {"DISABLE", SETTING_SWITCH, SCOPE_LINK, FIELD(disable)},
    {"VERIFY", SETTING_SWITCH, SCOPE_LINK, FIELD(verify)},
    {"LLVM_DIR", SETTING_PATH, SCOPE_LINK, FIELD(llvm_dir)},
    {"SYSTEM_SOCKET", SETTING_PATH, SCOPE_LINK, FIELD(system_socket)},
    {"SOCKET", SETTING_PATH, SCOPE_DAEMON, FIELD(socket)},
    {"CACHE_DIR", SETTING_PATH, SCOPE_DAEMON, FIELD(cache_dir)},
    {"MAX_SIZE", SETTING_SIZE, SCOPE_DAEMON, FIELD(max_size)},
    {"JOBS", SETTING_NUMBER, SCOPE_DAEMON, FIELD(jobs)},
    {"MAX_MEMORY", SETTING_SIZE, SCOPE_DAEMON, FIELD(max_memory)},
    {"IDLE_TIMEOUT", SETTING_SECONDS, SCOPE_DAEMON, FIELD(idle_timeout_s)},
    {"STALL_TIMEOUT", SETTING_SECONDS, SCOPE_DAEMON, FIELD(stall_timeout_s)},
    {"REMOTE", SETTING_URL, SCOPE_DAEMON, FIELD(remote)},
    {"REMOTE_LAYOUT", SETTING_LAYOUT, SCOPE_DAEMON, FIELD(remote_layout)},
    {"REMOTE_CREDENTIALS", SETTING_PATH, SCOPE_DAEMON, FIELD(remote_credentials)},
    {"REMOTE_CA", SETTING_PATH, SCOPE_DAEMON, FIELD(remote_ca)},
    {"SIGNING_KEY", SETTING_PATH, SCOPE_DAEMON, FIELD(signing_key)},
    {"TRUSTED_KEYS", SETTING_PATH, SCOPE_DAEMON, FIELD(trusted_keys)},
    {"SLURM_DIR", SETTING_PATH, SCOPE_DAEMON, FIELD(slurm_dir)},
    {"SLURM_PARTITION", SETTING_TEXT, SCOPE_DAEMON, FIELD(slurm_partition)},
    {"SLURM_ACCOUNT", SETTING_TEXT, SCOPE_DAEMON, FIELD(slurm_account)},
    {"SLURM_OPTIONS", SETTING_TEXT, SCOPE_DAEMON, FIELD(slurm_options)},
    {"SLURM_THRESHOLD", SETTING_SECONDS, SCOPE_DAEMON, FIELD(slurm_threshold_s)},
    {"SLURM_BATCH", SETTING_SECONDS, SCOPE_DAEMON, FIELD(slurm_batch_s)},
    {"SLURM_MAX_TASKS", SETTING_NUMBER, SCOPE_DAEMON, FIELD(slurm_max_tasks)},
    {"SHARED", SETTING_SWITCH, SCOPE_SHARED_DAEMON, FIELD(shared)},
    {"TOOL_DIRS", SETTING_TEXT, SCOPE_SHARED_DAEMON, FIELD(tool_dirs)},
    {"USER_MAX_CONNECTIONS", SETTING_NUMBER, SCOPE_SHARED_DAEMON, FIELD(user_max_connections)},
    {"USER_MAX_QUEUED", SETTING_SIZE, SCOPE_SHARED_DAEMON, FIELD(user_max_queued)},
};

static const struct settings defaults = {.system_socket = "/run/offload-linkd/socket",
                                         .max_size = UINT64_C(10) << 30,
                                         .idle_timeout_s = 30 * 60,
                                         .stall_timeout_s = 15,
                                         .slurm_threshold_s = 60,
                                         .slurm_batch_s = 15,
                                         .slurm_max_tasks = 256,
                                         .user_max_connections = 256,
                                         .user_max_queued = UINT64_C(8) << 30};

/* Takes off white space, then a pair of quotes that is around all of it. */
static char *trim(struct arena *arena, const char *text, size_t size) {
    for (; size && isspace((unsigned char)*text); size--)
        text++;
    while (size && isspace((unsigned char)text[size - 1]))
        size--;
    bool quoted =
        size >= 2 && strchr("\"'", *text) && memchr(text + 1, *text, size - 1) == text + size - 1;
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
    void *field = (char *)settings + setting->offset;
    char *trimmed = trim(arena, value, strlen(value));
    settings->origins[setting - setting_table] = origin;
    if (setting->type >= SETTING_SWITCH) {
        const char *expected = parse_number(setting->type, trimmed, field);
        return expected ? diag_error(diag, -EINVAL, "%s: %s is '%s', but must be %s", origin,
                                     setting->key, value, expected)
                        : 0;
    }
    if (setting->type != SETTING_PATH) {
        const char *expected = setting->type == SETTING_URL ? check_url(trimmed) : NULL;
        *(const char **)field = setting->type == SETTING_URL ? trimmed : value;
        return expected ? diag_error(diag, -EINVAL, "%s: REMOTE must %s", origin, expected) : 0;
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
    for (const struct setting *row = setting_table; row < setting_table + SETTING_COUNT; row++)
        if (strcasecmp(key, row->key) == 0)
            return *value ? assign(settings, row, value, path_dirname(arena, path), origin, diag)
                          : 0;
    return diag_error(diag, -EINVAL, "%s: unknown setting '%s'", origin, key);
}

static int read_file(struct settings *settings, const char *path, struct diag *diag) {
    struct words lines = {0};
    int r = lines_read(path, &lines, diag);
    for (size_t i = 0; r == 0 && i < lines.count; i++)
        r = read_line(settings, lines.items[i], path, i + 1, diag);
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
    const char *named = environment(SETTING_PREFIX "CONFIG");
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
    for (size_t i = 0; r == 0 && i < SETTING_COUNT; i++) {
        const struct setting *row = &setting_table[i];
        const char *name = text_format(diag->arena, SETTING_PREFIX "%s", row->key);
        if (!environment(name))
            continue;
        settings.environment_shapes_daemon |= row->scope == SCOPE_DAEMON;
        r = assign(&settings, row, environment(name), NULL, name, diag);
    }
    if (r < 0)
        return r;
    if (settings.remote && !settings.signing_key && !settings.trusted_keys)
        return diag_error(
            diag, -EINVAL,
            "REMOTE needs keys. Run 'offload-linkd keygen PATH', then set SIGNING_KEY "
            "to PATH to write entries, or TRUSTED_KEYS to PATH.pub to read them");
    if (!settings.cache_dir)
        settings.cache_dir = default_cache_dir(diag->arena);
    *ret_settings = settings;
    return 0;
}

const char *settings_value(struct arena *arena, const struct settings *settings,
                           const struct setting *setting) {
    const void *field = (const char *)settings + setting->offset;
    if (setting->type < SETTING_SWITCH)
        return *(const char *const *)field;
    uint64_t number = *(const uint64_t *)field;
    return setting->type == SETTING_SWITCH   ? switches[number]
           : setting->type == SETTING_SPLIT  ? splits[number]
           : setting->type == SETTING_LAYOUT ? layouts[number]
                                             : text_format(arena, "%" PRIu64, number);
}

struct words settings_daemon_environment(struct arena *arena, const struct settings *settings) {
    struct words variables = {0};
    WORDS_ADD(arena, variables, SETTING_PREFIX "CONFIG=/dev/null");
    for (const struct setting *row = setting_table; row < setting_table + SETTING_COUNT; row++) {
        bool is_default = memcmp((const char *)settings + row->offset,
                                 (const char *)&defaults + row->offset, sizeof(uint64_t)) == 0;
        if (row->scope == SCOPE_DAEMON && !is_default)
            WORDS_ADD(arena, variables,
                      text_format(arena, SETTING_PREFIX "%s=%s", row->key,
                                  settings_value(arena, settings, row)));
    }
    if (settings->slurm_dir && environment("SLURM_CONF"))
        WORDS_ADD(arena, variables, text_format(arena, "SLURM_CONF=%s", environment("SLURM_CONF")));
    return variables;
}
