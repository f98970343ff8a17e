#include "client/bundler/bundle_id.h"

#include <string.h>

static bool read_host(struct arena *arena, const char *triple, struct bundle_id *id) {
    /* An entry's ID ends with a dash, before the processor that a host does not have. */
    size_t size = strlen(triple);
    size -= size && triple[size - 1] == '-';
    id->machine = text_copy(arena, triple, size);
    return text_split(arena, id->machine, "-").count == 4;
}

static bool read_settings(const char *text, struct bundle_id *id) {
    static const char *const names[] = {[SETTING_SRAMECC] = ":sramecc", [SETTING_XNACK] = ":xnack"};
    for (size_t i = 0; i < BUNDLE_SETTING_COUNT; i++) {
        const char *sign = text_after(text, names[i]);
        if (sign && (*sign == '+' || *sign == '-')) {
            id->settings[i] = *sign;
            text = sign + 1;
        }
    }
    return !*text;
}

static bool read_device(struct arena *arena, const struct llvm_version *version, const char *text,
                        struct bundle_id *id) {
    const char *rest = text_after(text, "amdgcn-amd-amdhsa-");
    if (!rest)
        return false;
    const char *processor = *rest == '-' ? rest + 1 : text_after(rest, "unknown-");
    if (!processor && !version->bundle_ids_have_environment)
        processor = rest;
    if (!processor || !text_starts_with(processor, "gfx"))
        return false;
    id->machine = text_copy(arena, processor, strcspn(processor, ":"));
    /* Where the environment may be left out, the bundler misreads names such as gfx9-generic. */
    return (version->bundle_ids_have_environment || !strchr(id->machine, '-')) &&
           read_settings(processor + strlen(id->machine), id);
}

bool bundle_id_read(struct arena *arena, const struct llvm_version *version, const char *text,
                    struct bundle_id *ret_id) {
    static const struct {
        const char *prefix;
        enum bundle_kind kind;
    } kinds[] = {{"host-", BUNDLE_HOST},
                 {"hip-", BUNDLE_HIP},
                 {"hipv4-", BUNDLE_HIP},
                 {"openmp-", BUNDLE_OPENMP}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const char *rest = text_after(text, kinds[i].prefix);
        *ret_id = (struct bundle_id){kinds[i].kind};
        if (rest)
            return kinds[i].kind == BUNDLE_HOST ? read_host(arena, rest, ret_id)
                                                : read_device(arena, version, rest, ret_id);
    }
    return false;
}

bool bundle_id_serves(const struct bundle_id *entry, const struct bundle_id *target,
                      bool takes_openmp) {
    enum bundle_kind kind = takes_openmp && entry->kind == BUNDLE_OPENMP ? BUNDLE_HIP : entry->kind;
    bool serves = kind == target->kind && text_equal(entry->machine, target->machine);
    for (size_t i = 0; i < BUNDLE_SETTING_COUNT; i++)
        serves &= !entry->settings[i] || entry->settings[i] == target->settings[i];
    return serves;
}

bool bundle_ids_conflict(const struct bundle_id *a, const struct bundle_id *b) {
    if (a->kind == BUNDLE_HOST || b->kind == BUNDLE_HOST)
        return a->kind == b->kind;
    bool name_different_settings = false;
    for (size_t i = 0; i < BUNDLE_SETTING_COUNT; i++)
        name_different_settings |= !a->settings[i] != !b->settings[i];
    return text_equal(a->machine, b->machine) &&
           (name_different_settings || memcmp(a->settings, b->settings, sizeof a->settings) == 0);
}
