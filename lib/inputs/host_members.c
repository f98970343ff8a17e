#include "lib/inputs/host_members.h"

#include "lib/base/file.h"
#include "lib/base/map.h"
#include "lib/inputs/elf_file.h"
#include "lib/inputs/format.h"

static bool has_entries(struct bytes object) {
    if (format_of(object) == FORMAT_ELF_OBJECT)
        return elf_has_offload_entries(object);
    return bytes_contain(object, "_offloading_entries") ||
           bytes_contain(object, "llvm_offload_entries");
}

static bool is_stranded(const struct scan *scan, struct image_groups groups,
                        const struct found_image *image) {
    VEC_EACH (group, groups)
        if (text_equal(group->triple, image->container.triple))
            return false;
    return image->is_optional && has_entries(scan->objects.items[image->object].bytes);
}

/* Returns false for an object in a format whose symbols we do not read. */
static bool read_symbols(struct arena *arena, const struct host_object *object,
                         struct object_symbols *ret_symbols) {
    struct bytes file = object->bytes;
    struct stat status;
    if (object->path && file_map(object->path, &status, &file) < 0)
        return false;
    enum file_format format = format_of(file);
    bool known = format == FORMAT_ELF_OBJECT || format == FORMAT_ELF_LINKED
                     ? !elf_global_symbols(arena, file, ret_symbols)
                     : format != FORMAT_BITCODE && format != FORMAT_COFF_OBJECT;
    if (object->path)
        file_unmap(file);
    return known;
}

struct resolution {
    struct arena *arena;
    struct object_symbols *symbols; /* for each object */
    bool *is_taken;
    struct map defined;
    struct words wanted;
};

static void take(struct resolution *resolution, size_t object) {
    resolution->is_taken[object] = true;
    VEC_EACH (symbol, resolution->symbols[object]) {
        if (symbol->is_defined)
            map_add(&resolution->defined, bytes_of(symbol->name));
        else if (!symbol->is_weak)
            VEC_PUSH(resolution->arena, resolution->wanted, symbol->name);
    }
}

/* Returns whether each object is taken, or NULL if that cannot be known. As in lld, an archive is
 * searched wherever it stands. */
static bool *resolve(struct arena *arena, const struct scan *scan, struct words wanted_symbols) {
    size_t count = scan->objects.count;
    struct resolution resolution = {arena,
                                    ARENA_NEW(arena, struct object_symbols, count),
                                    ARENA_NEW(arena, bool, count),
                                    {.arena = arena}};
    struct map offered = {.arena = arena};
    words_append(arena, &resolution.wanted, wanted_symbols);
    for (uint32_t i = 0; i < count; i++) {
        if (!read_symbols(arena, &scan->objects.items[i], &resolution.symbols[i]))
            return NULL;
        if (!scan->objects.items[i].is_optional)
            take(&resolution, i);
        else
            VEC_EACH (symbol, resolution.symbols[i])
                if (symbol->is_defined)
                    map_at(&offered, bytes_of(symbol->name), i);
    }
    for (size_t i = 0; i < resolution.wanted.count; i++) {
        struct bytes name = bytes_of(resolution.wanted.items[i]);
        uint32_t member = map_get(&offered, name);
        if (member != MAP_ABSENT && map_get(&resolution.defined, name) == MAP_ABSENT)
            take(&resolution, member);
    }
    return resolution.is_taken;
}

bool host_members_require(struct arena *arena, struct scan *scan, struct image_groups groups,
                          struct words wanted_symbols) {
    VEC(struct found_image *) stranded = {0};
    VEC_EACH (image, scan->images)
        if (is_stranded(scan, groups, image))
            VEC_PUSH(arena, stranded, image);
    const bool *is_taken = stranded.count ? resolve(arena, scan, wanted_symbols) : NULL;
    bool found = false;
    VEC_EACH (image, stranded) {
        if (!is_taken || is_taken[(*image)->object]) {
            (*image)->starts_image = true;
            found = true;
        }
    }
    return found;
}
