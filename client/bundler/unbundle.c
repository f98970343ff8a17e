#include "client/bundler/unbundle.h"

#include "client/bundler/bundle_id.h"
#include "client/bundler/device_archive.h"
#include "client/bundler/host_object.h"
#include "lib/base/file.h"
#include "lib/inputs/elf_file.h"
#include "lib/inputs/format.h"

#include <string.h>

/* Far more than there are GPUs. Each is compared with every other. */
enum { MOST_TARGETS = 256 };

/* Returns an ID for each target, or NULL. */
static const struct bundle_id *read_targets(struct arena *arena,
                                            const struct unbundling *unbundling) {
    size_t count = unbundling->targets.count;
    if (count > MOST_TARGETS)
        return NULL;
    struct bundle_id *ids = ARENA_NEW(arena, struct bundle_id, count);
    for (size_t i = 0; i < count; i++) {
        if (!bundle_id_read(arena, unbundling->version, unbundling->targets.items[i], &ids[i]) ||
            ids[i].kind == BUNDLE_OPENMP)
            return NULL;
        for (size_t earlier = 0; earlier < i; earlier++)
            if (bundle_ids_conflict(&ids[earlier], &ids[i]))
                return NULL;
    }
    return ids;
}

static bool read_entries(struct arena *arena, struct bytes file,
                         struct bundle_entries *ret_entries) {
    enum file_format format = format_of(file);
    if (format == FORMAT_ELF_OBJECT || format == FORMAT_ELF_LINKED) {
        struct offload_sections sections = {0};
        bool is_sound = !elf_offload_sections(arena, file, &sections);
        *ret_entries = sections.bundle;
        return is_sound;
    }
    if (bytes_start_with(file, BUNDLE_MAGIC))
        return bundle_entries_read(arena, file, ret_entries);
    /* That leaves compressed bundles, other systems' objects, and files with no device code. */
    return !bytes_start_with(file, "CCOB") && !bytes_contain(file, BUNDLE_MAGIC);
}

/* Sets `chosen` to each target's entry; one that has none keeps its NULL ID. Where two would do,
 * the real tool goes by the order of a hash table. */
static bool choose_entries(struct arena *arena, const struct unbundling *unbundling,
                           const struct bundle_id *targets, struct bytes file,
                           struct bundle_entry *chosen) {
    struct bundle_entries entries = {0};
    if (!read_entries(arena, file, &entries))
        return false;
    VEC_EACH (entry, entries) {
        struct bundle_id id;
        if (!bundle_id_read(arena, unbundling->version, entry->id, &id))
            return false;
        /* In an object, one zero byte stands for the object itself. */
        if (format_of(file) != FORMAT_OTHER &&
            (id.kind == BUNDLE_HOST) !=
                bytes_equal(entry->contents, (struct bytes)BYTES_LITERAL("\0")))
            return false;
        bool is_taken = false;
        for (size_t i = 0; i < unbundling->targets.count; i++) {
            bool serves = bundle_id_serves(&id, &targets[i], unbundling->takes_openmp);
            /* Two spellings of a host's triple may mean the same. */
            bool is_other_host =
                !serves && id.kind == BUNDLE_HOST && targets[i].kind == BUNDLE_HOST;
            if (is_other_host || (serves && (is_taken || chosen[i].id)))
                return false;
            if (serves)
                chosen[i] = *entry;
            is_taken |= serves;
        }
    }
    return true;
}

bool unbundle_object(struct arena *arena, const struct unbundling *unbundling, struct bytes file,
                     struct bytes_list *outputs) {
    size_t count = unbundling->targets.count, found = 0;
    const struct bundle_id *targets = read_targets(arena, unbundling);
    struct bundle_entry *chosen = ARENA_NEW(arena, struct bundle_entry, count);
    if (!targets || !choose_entries(arena, unbundling, targets, file, chosen))
        return false;
    for (size_t i = 0; i < count; i++)
        found += chosen[i].id != NULL;
    if (found < count && !unbundling->allows_missing)
        return false;
    for (size_t i = 0; i < count; i++) {
        bool is_host = targets[i].kind == BUNDLE_HOST;
        if (!is_host || !chosen[i].id || format_of(file) == FORMAT_OTHER)
            VEC_PUSH(arena, outputs[i], is_host && !found ? file : chosen[i].contents);
        else if (!host_object_without_bundle(arena, file, &outputs[i]))
            return false;
    }
    return true;
}

static const char *member_name(struct arena *arena, const char *object, const char *id) {
    const char *file = path_basename(object), *dot = strrchr(file, '.');
    const char *stem = text_copy(arena, file, dot ? (size_t)(dot - file) : strlen(file));
    char *name = text_format(arena, "%s-%s%s.bc", stem, id, stem);
    for (char *colon = name; (colon = strchr(colon, ':'));)
        *colon = '_';
    return name;
}

bool unbundle_archive(struct arena *arena, const struct unbundling *unbundling,
                      struct archive_members members, struct bytes_list *outputs) {
    size_t count = unbundling->targets.count;
    const struct bundle_id *targets = read_targets(arena, unbundling);
    if (!targets)
        return false;
    struct archive_members *taken = ARENA_NEW(arena, struct archive_members, count);
    VEC_EACH (member, members) {
        struct bundle_entry *chosen = ARENA_NEW(arena, struct bundle_entry, count);
        if (!choose_entries(arena, unbundling, targets, member->contents, chosen))
            return false;
        for (size_t i = 0; i < count; i++)
            if (chosen[i].id)
                VEC_PUSH(arena, taken[i],
                         (struct archive_member){member_name(arena, member->name, chosen[i].id),
                                                 chosen[i].contents});
    }
    for (size_t i = 0; i < count; i++)
        if (targets[i].kind == BUNDLE_HOST || (!taken[i].count && !unbundling->allows_missing) ||
            !device_archive_write(arena, taken[i], &outputs[i]))
            return false;
    return true;
}
