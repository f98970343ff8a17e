#include "lib/inputs/host_members.h"

#include "lib/base/file.h"
#include "lib/inputs/elf_file.h"
#include "lib/inputs/format.h"

static bool has_entries(struct bytes object) {
    if (format_of(object) == FORMAT_ELF_OBJECT)
        return elf_has_offload_entries(object);
    return bytes_contain(object, "_offloading_entries") ||
           bytes_contain(object, "llvm_offload_entries");
}

struct host_symbols {
    struct object_symbols list;
    bool is_shared;
};

/* Returns false for an object in a format whose symbols we do not read. */
static bool read_symbols(struct arena *arena, const struct host_object *object,
                         struct host_symbols *ret_symbols) {
    struct bytes file = object->bytes;
    struct stat status;
    if (object->path && file_map(object->path, &status, &file) < 0)
        return false;
    enum file_format format = format_of(file);
    ret_symbols->is_shared = format == FORMAT_ELF_LINKED;
    bool known = format == FORMAT_ELF_OBJECT || format == FORMAT_ELF_LINKED
                     ? !elf_global_symbols(arena, file, &ret_symbols->list)
                     : format != FORMAT_BITCODE && format != FORMAT_COFF_OBJECT;
    if (object->path)
        file_unmap(file);
    return known;
}

/* An object's images are adjacent. It is read once, however many it has. */
static bool is_first_of_object(const struct scan *scan, const struct found_input *image) {
    return image == scan->found.items || image[-1].object != image->object;
}

/* Most links have only the OpenMP runtime's members, which give the host nothing to ask for. */
static bool host_may_take_any(struct arena *arena, const struct scan *scan) {
    VEC_EACH (image, scan->found) {
        struct host_symbols symbols = {0};
        if (image->is_optional && is_first_of_object(scan, image) &&
            !read_symbols(arena, &scan->objects.items[image->object], &symbols))
            return true;
        VEC_EACH (symbol, symbols.list)
            if (symbol->is_defined)
                return true;
    }
    return false;
}

struct resolution {
    struct arena *arena;
    struct host_symbols *symbols; /* for each object */
    bool *is_taken;
    struct map defined;
    struct words wanted;
};

static void take(struct resolution *resolution, size_t object) {
    const struct host_symbols *symbols = &resolution->symbols[object];
    resolution->is_taken[object] = true;
    VEC_EACH (symbol, symbols->list) {
        if (symbol->is_defined && !symbols->is_shared)
            map_add(&resolution->defined, bytes_of(symbol->name));
        else if (!symbol->is_defined && !symbol->is_weak)
            VEC_PUSH(resolution->arena, resolution->wanted, symbol->name);
    }
}

/* Its `is_taken` is NULL if that cannot be known. As in lld, the first member or shared library to
 * define a symbol supplies it, wherever it stands. */
static struct resolution resolve(struct arena *arena, const struct scan *scan,
                                 struct words wanted_symbols) {
    size_t count = scan->objects.count;
    struct resolution resolution = {arena,
                                    ARENA_NEW(arena, struct host_symbols, count),
                                    ARENA_NEW(arena, bool, count),
                                    {.arena = arena}};
    struct map offered = {.arena = arena};
    words_append(arena, &resolution.wanted, wanted_symbols);
    for (uint32_t i = 0; i < count; i++) {
        bool is_optional = scan->objects.items[i].is_optional;
        if (!read_symbols(arena, &scan->objects.items[i], &resolution.symbols[i]))
            return (struct resolution){0};
        if (!is_optional)
            take(&resolution, i);
        VEC_EACH (symbol, resolution.symbols[i].list)
            if (symbol->is_defined && (is_optional || resolution.symbols[i].is_shared))
                map_at(&offered, bytes_of(symbol->name), i);
    }
    for (size_t i = 0; i < resolution.wanted.count; i++) {
        struct bytes name = bytes_of(resolution.wanted.items[i]);
        uint32_t supplier = map_get(&offered, name);
        if (supplier != MAP_ABSENT && !resolution.is_taken[supplier] &&
            !map_has(&resolution.defined, name))
            take(&resolution, supplier);
    }
    return resolution;
}

static bool has_triple(struct image_groups groups, const char *triple) {
    VEC_EACH (group, groups)
        if (text_equal(group->triple, triple))
            return true;
    return false;
}

static void warn_of_lost_kernels(const struct scan *scan, struct image_groups groups,
                                 struct diag *diag) {
    bool *is_in_image = ARENA_NEW(diag->arena, bool, scan->objects.count);
    VEC_EACH (group, groups)
        VEC_EACH (image, group->members)
            is_in_image[image->object] |= image->is_optional;
    VEC_EACH (image, scan->found) {
        if (image->is_required && !is_in_image[image->object] && is_first_of_object(scan, image) &&
            has_entries(scan->objects.items[image->object].bytes))
            diag_add(diag,
                     "warning: %s has kernels for %s, but for none of the program's architectures",
                     image->name, image->container.arch);
    }
}

struct image_groups host_members_regroup(struct scan *scan, const struct linker_line *host,
                                         struct words wanted_archs, struct diag *diag) {
    struct arena *arena = diag->arena;
    struct image_groups groups = group_inputs(arena, scan->found, wanted_archs);
    if (!host_may_take_any(arena, scan))
        return groups;
    const bool *is_taken = resolve(arena, scan, host->wanted_symbols).is_taken;
    bool is_certain = is_taken && !host->has_hidden_references && !scan->has_hidden_references;
    bool has_kernels = false;
    VEC_EACH (image, scan->found) {
        if (!image->is_optional)
            continue;
        if (is_first_of_object(scan, image))
            has_kernels = has_entries(scan->objects.items[image->object].bytes);
        image->is_required = is_taken ? is_taken[image->object] : has_kernels;
        image->starts_image = has_kernels && (image->is_required || !is_certain) &&
                              !has_triple(groups, image->container.triple);
    }
    groups = group_inputs(arena, scan->found, wanted_archs);
    if (is_taken)
        warn_of_lost_kernels(scan, groups, diag);
    return groups;
}

static bool lacks_fat_binary(const struct resolution *resolution, size_t object) {
    VEC_EACH (symbol, resolution->symbols[object].list)
        if (!symbol->is_defined && text_starts_with(symbol->name, "__hip_gpubin_handle") &&
            !map_has(&resolution->defined, bytes_of(symbol->name)))
            return true;
    return false;
}

const char *host_members_find_bundled(struct arena *arena, const struct scan *scan,
                                      const struct linker_line *host, bool that_fails) {
    const char *any = NULL;
    VEC_EACH (object, scan->objects)
        any = !any && object->is_bundled ? object->name : any;
    if (!any || !that_fails)
        return any;
    if (host->relocatable || host->has_hidden_references || scan->has_hidden_references)
        return NULL;
    struct resolution resolution = resolve(arena, scan, host->wanted_symbols);
    for (size_t i = 0; resolution.is_taken && i < scan->objects.count; i++)
        if (scan->objects.items[i].is_bundled && resolution.is_taken[i] &&
            lacks_fat_binary(&resolution, i))
            return scan->objects.items[i].name;
    return NULL;
}
