#include "daemon/cli/compare/difference.h"

#include "daemon/cli/compare/kernel_faults.h"
#include "daemon/cli/compare/values.h"

#include <stdlib.h>
#include <string.h>

static int compare_kernel_names(const void *a, const void *b) {
    return strcmp(((const struct kernel_difference *)a)->name,
                  ((const struct kernel_difference *)b)->name);
}

static void match_kernels(struct arena *arena, const struct image *stock, const struct image *ours,
                          struct image_difference *result) {
    struct map our_indices = {.arena = arena}, listed = {.arena = arena};
    for (uint32_t i = 0; i < ours->kernels.count; i++)
        map_at(&our_indices, bytes_of(ours->kernels.items[i].usage.name), i);

    VEC_EACH (first, stock->kernels) {
        struct kernel_difference kernel = {first->usage.name, ONLY_IN_STOCK,
                                           .stock = result->is_for_cpu ? NULL : first};
        if (!map_add(&listed, bytes_of(kernel.name)))
            continue;
        uint32_t index = map_get(&our_indices, bytes_of(kernel.name));
        if (index < ours->kernels.count) {
            kernel.presence = IN_BOTH;
            kernel.ours = result->is_for_cpu ? NULL : &ours->kernels.items[index];
            if (result->is_identical)
                kernel.instructions = INSTRUCTIONS_SAME;
        }
        VEC_PUSH(arena, result->kernels, kernel);
    }
    VEC_EACH (second, ours->kernels)
        if (map_add(&listed, bytes_of(second->usage.name)))
            VEC_PUSH(arena, result->kernels,
                     (struct kernel_difference){second->usage.name, ONLY_IN_OURS,
                                                .ours = result->is_for_cpu ? NULL : second});
    VEC_SORT(result->kernels, compare_kernel_names);
}

static int compare_function_names(const void *a, const void *b) {
    return strcmp(((const struct function_difference *)a)->name,
                  ((const struct function_difference *)b)->name);
}

static void compare_code(struct arena *arena, const struct image *stock, const struct image *ours,
                         struct image_difference *result) {
    size_t count = result->kernels.count;
    struct kernel_difference *kernels = result->kernels.items;
    struct function_pair *pairs = ARENA_NEW(arena, struct function_pair, count);
    struct code_difference *found = ARENA_NEW(arena, struct code_difference, count);
    for (size_t i = 0; i < count; i++)
        pairs[i] = (struct function_pair){kernels[i].stock ? kernels[i].stock->function : NO_PART,
                                          kernels[i].ours ? kernels[i].ours->function : NO_PART};
    result->functions = instructions_compare(arena, stock, ours, pairs, count, found);
    VEC_SORT(result->functions, compare_function_names);
    for (size_t i = 0; i < count; i++) {
        kernels[i].instructions = found[i].instructions;
        kernels[i].callee = found[i].callee;
        kernels[i].differing = found[i].differing;
    }
}

static void find_faults(struct arena *arena, const struct image *stock, const struct image *ours,
                        struct image_difference *result) {
    AUTO_ARENA struct arena scratch = {0};
    struct reach stock_reach = reach_of(&scratch, stock, NULL);
    struct reach our_reach = reach_of(&scratch, ours, stock);
    VEC_EACH (kernel, result->kernels)
        if (kernel->stock && kernel->ours)
            kernel_faults_add(arena, (struct judged_kernel){&stock_reach, kernel->stock},
                              (struct judged_kernel){&our_reach, kernel->ours},
                              kernel->instructions == INSTRUCTIONS_SAME, &result->faults);
    values_compare(arena, stock, ours, &result->faults);
}

static int compare_symbol_names(const void *a, const void *b) {
    return strcmp(((const struct symbol_difference *)a)->name,
                  ((const struct symbol_difference *)b)->name);
}

/* Either may be NULL. Returns SYMBOL_CHANGE_COUNT if they are alike. */
static enum symbol_change change_of(const struct loader_symbol *stock,
                                    const struct loader_symbol *ours) {
    bool stock_defines = stock && stock->is_defined, we_define = ours && ours->is_defined;
    if (stock_defines != we_define)
        return stock_defines ? SYMBOL_MISSING : SYMBOL_ADDED;
    if (!stock || !ours)
        return stock ? SYMBOL_IMPORT_DROPPED : SYMBOL_IMPORT_ADDED;
    return stock->size != ours->size ? SYMBOL_RESIZED : SYMBOL_CHANGE_COUNT;
}

static void compare_symbols(struct arena *arena, const struct image *stock,
                            const struct image *ours, struct image_difference *result) {
    struct map our_indices = {.arena = arena}, in_stock = {.arena = arena};
    for (uint32_t i = 0; i < ours->symbols.count; i++)
        map_at(&our_indices, bytes_of(ours->symbols.items[i].name), i);

    VEC_EACH (first, stock->symbols) {
        map_add(&in_stock, bytes_of(first->name));
        uint32_t index = map_get(&our_indices, bytes_of(first->name));
        const struct loader_symbol *second =
            index < ours->symbols.count ? &ours->symbols.items[index] : NULL;
        enum symbol_change change = change_of(first, second);
        if (change != SYMBOL_CHANGE_COUNT)
            VEC_PUSH(arena, result->symbols,
                     (struct symbol_difference){first->name, change, first->size,
                                                second ? second->size : 0});
    }
    VEC_EACH (second, ours->symbols)
        if (!map_has(&in_stock, bytes_of(second->name)))
            VEC_PUSH(
                arena, result->symbols,
                (struct symbol_difference){second->name, change_of(NULL, second), 0, second->size});
    VEC_SORT(result->symbols, compare_symbol_names);
}

static struct image_difference compare_images(struct arena *arena, struct packed_image first,
                                              struct packed_image second) {
    struct image_difference result = {first, IN_BOTH, bytes_equal(first.bytes, second.bytes)};
    struct image stock = {0}, ours = {0};
    result.unreadable = image_read(arena, first.bytes, &stock);
    if (result.unreadable)
        return result;
    const char *fault = image_read(arena, second.bytes, &ours);
    if (fault) {
        result.unreadable = text_format(arena, "stock's can be read, but not ours: %s", fault);
        return result;
    }
    result.is_for_cpu = stock.is_for_cpu;
    match_kernels(arena, &stock, &ours, &result);
    compare_symbols(arena, &stock, &ours, &result);
    if (!result.is_identical && !result.is_for_cpu) {
        compare_code(arena, &stock, &ours, &result);
        find_faults(arena, &stock, &ours, &result);
    }
    return result;
}

/* An output may have several images for one target, as HIP has without -fgpu-rdc. They are matched
 * in order, so an image's key is its target and the number of those before it. */
static struct bytes key_of(struct map *counts, const struct packed_image *image) {
    const char *target =
        text_format(counts->arena, "%s %s %s", image->language, image->triple, image->arch);
    uint32_t earlier = (*map_at(counts, bytes_of(target), 0))++;
    return bytes_of(text_format(counts->arena, "%u %s", earlier, target));
}

static void count_failures(struct difference *difference) {
    VEC_EACH (image, difference->images) {
        difference->missing_images += image->presence == ONLY_IN_STOCK;
        difference->unchecked_images += image->unreadable && !image->is_identical;
        difference->faults += image->faults.count;
        VEC_EACH (kernel, image->kernels)
            difference->missing_kernels += kernel->presence == ONLY_IN_STOCK;
        VEC_EACH (symbol, image->symbols) {
            difference->missing_symbols += symbol->change == SYMBOL_MISSING;
            difference->resized_symbols += symbol->change == SYMBOL_RESIZED;
        }
    }
}

struct difference difference_of(struct arena *arena, struct packed_images stock,
                                struct packed_images ours) {
    struct map our_indices = {.arena = arena}, our_counts = {.arena = arena},
               stock_counts = {.arena = arena};
    for (uint32_t i = 0; i < ours.count; i++)
        map_at(&our_indices, key_of(&our_counts, &ours.items[i]), i);

    struct difference difference = {0};
    bool *is_matched = ARENA_NEW(arena, bool, ours.count);
    VEC_EACH (image, stock) {
        uint32_t index = map_get(&our_indices, key_of(&stock_counts, image));
        struct image_difference result = {*image, ONLY_IN_STOCK};
        if (index < ours.count) {
            is_matched[index] = true;
            result = compare_images(arena, *image, ours.items[index]);
        }
        VEC_PUSH(arena, difference.images, result);
    }
    for (size_t i = 0; i < ours.count; i++)
        if (!is_matched[i])
            VEC_PUSH(arena, difference.images,
                     (struct image_difference){ours.items[i], ONLY_IN_OURS});
    count_failures(&difference);
    return difference;
}

bool difference_passes(const struct difference *difference) {
    return !difference->missing_images && !difference->missing_kernels &&
           !difference->missing_symbols && !difference->resized_symbols && !difference->faults &&
           !difference->unchecked_images;
}
