#include "daemon/cli/compare_views.h"
#include "daemon/cli/demangled.h"
#include "daemon/reports/json.h"
#include "lib/explain/labels.h"

#include <stdio.h>

static const char *const presences[] = {
    [IN_BOTH] = "both", [ONLY_IN_STOCK] = "stock", [ONLY_IN_OURS] = "ours"};

static json_t *amounts_as_json(const struct kernel_usage *usage) {
    json_t *amounts = usage ? json_object() : json_null();
    for (size_t i = 0; usage && i < RESOURCE_COUNT; i++)
        json_object_set_new(amounts, resource_labels[i].key,
                            json_integer((json_int_t)usage->amounts[i]));
    return amounts;
}

static json_t *kernel_as_json(const struct demangled *names,
                              const struct kernel_difference *kernel) {
    static const char *const verdicts[] = {[INSTRUCTIONS_NOT_COMPARED] = "not_compared",
                                           [INSTRUCTIONS_SAME] = "same",
                                           [INSTRUCTIONS_DIFFER] = "different"};
    return json_pack("{so so ss ss so so so}", "symbol", json_text(kernel->name), "name",
                     json_text(demangled_name(names, kernel->name)), "in",
                     presences[kernel->presence], "instructions", verdicts[kernel->instructions],
                     "callee", json_text(kernel->callee), "stock", amounts_as_json(kernel->stock),
                     "ours", amounts_as_json(kernel->ours));
}

static json_t *symbol_as_json(const struct symbol_difference *symbol) {
    static const char *const changes[SYMBOL_CHANGE_COUNT] = {[SYMBOL_MISSING] = "missing",
                                                             [SYMBOL_RESIZED] = "resized",
                                                             [SYMBOL_ADDED] = "added",
                                                             [SYMBOL_IMPORT_ADDED] = "import_added",
                                                             [SYMBOL_IMPORT_DROPPED] =
                                                                 "import_dropped"};
    return json_pack("{so ss sI sI}", "symbol", json_text(symbol->name), "change",
                     changes[symbol->change], "stock_bytes", (json_int_t)symbol->stock_size,
                     "our_bytes", (json_int_t)symbol->our_size);
}

static json_t *image_as_json(struct arena *arena, const struct image_difference *image) {
    json_t *kernels = json_array(), *symbols = json_array();
    struct words mangled = {0};
    VEC_EACH (kernel, image->kernels)
        WORDS_ADD(arena, mangled, kernel->name);
    struct demangled names = demangled_symbols(arena, mangled);
    VEC_EACH (kernel, image->kernels)
        json_array_append_new(kernels, kernel_as_json(&names, kernel));
    VEC_EACH (symbol, image->symbols)
        json_array_append_new(symbols, symbol_as_json(symbol));
    return json_pack("{ss so so ss sb so so so}", "language", image->image.language, "triple",
                     json_text(image->image.triple), "arch",
                     json_text(*image->image.arch ? image->image.arch : NULL), "in",
                     presences[image->presence], "identical", image->is_identical, "unreadable",
                     json_text(image->unreadable), "kernels", kernels, "symbols", symbols);
}

void compare_print_json(struct arena *arena, const char *output,
                        const struct difference *difference) {
    json_t *images = json_array();
    VEC_EACH (image, difference->images)
        json_array_append_new(images, image_as_json(arena, image));
    json_auto_t *all = json_pack("{so sb so}", "output", json_text(output), "passed",
                                 difference_passes(difference), "images", images);
    fputs((const char *)json_bytes(arena, all).data, stdout);
}
