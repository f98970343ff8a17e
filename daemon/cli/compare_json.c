#include "daemon/cli/compare_views.h"
#include "daemon/reports/json.h"
#include "lib/explain/labels.h"

#include <stdio.h>

static const char *const presences[] = {
    [IN_BOTH] = "both", [ONLY_IN_STOCK] = "stock", [ONLY_IN_OURS] = "ours"};

static const char *const verdicts[] = {[INSTRUCTIONS_NOT_COMPARED] = "not_compared",
                                       [INSTRUCTIONS_SAME] = "same",
                                       [INSTRUCTIONS_DIFFER] = "different"};

static json_t *amounts_as_json(const struct kernel *kernel) {
    if (!kernel)
        return json_null();
    uint64_t threads = launch_most_threads(&kernel->launch);
    json_t *amounts = json_object();
    for (size_t i = 0; i < RESOURCE_COUNT; i++)
        json_object_set_new(amounts, resource_labels[i].key,
                            json_integer((json_int_t)kernel->usage.amounts[i]));
    json_object_set_new(amounts, "most_threads",
                        threads ? json_integer((json_int_t)threads) : json_null());
    json_object_set_new(amounts, "dynamic_stack", json_boolean(kernel->launch.has_dynamic_stack));
    return amounts;
}

static json_t *kernel_as_json(const struct demangled *names,
                              const struct kernel_difference *kernel) {
    return json_pack("{so so ss ss sI so so so}", "symbol", json_text(kernel->name), "name",
                     json_text(demangled_name(names, kernel->name)), "in",
                     presences[kernel->presence], "instructions", verdicts[kernel->instructions],
                     "differing_instructions", (json_int_t)kernel->differing, "callee",
                     json_text(kernel->callee), "stock", amounts_as_json(kernel->stock), "ours",
                     amounts_as_json(kernel->ours));
}

static json_t *function_as_json(const struct demangled *names,
                                const struct function_difference *function) {
    return json_pack("{so so ss sI so}", "symbol", json_text(function->name), "name",
                     json_text(demangled_name(names, function->name)), "instructions",
                     verdicts[function->code.instructions], "differing_instructions",
                     (json_int_t)function->code.differing, "callee",
                     json_text(function->code.callee));
}

static json_t *fault_as_json(struct arena *arena, const struct demangled *names,
                             const struct fault *fault) {
    static const char *const kinds[FAULT_KIND_COUNT] = {[FAULT_REGISTERS] = "registers",
                                                        [FAULT_STACK] = "stack",
                                                        [FAULT_SHARED_MEMORY] = "shared_memory",
                                                        [FAULT_LAUNCH] = "launch",
                                                        [FAULT_DYNAMIC_SHARED_MEMORY] =
                                                            "dynamic_shared_memory",
                                                        [FAULT_HIDDEN_ARGUMENT] = "hidden_argument",
                                                        [FAULT_OPENMP_MODE] = "openmp_mode",
                                                        [FAULT_INITIAL_VALUE] = "initial_value"};
    return json_pack("{ss so so so}", "kind", kinds[fault->kind], "symbol",
                     json_text(fault->symbol), "other", json_text(fault->other), "message",
                     json_text(compare_fault_sentence(arena, names, fault)));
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
    json_t *functions = json_array(), *faults = json_array();
    struct demangled names = compare_names(arena, image);
    VEC_EACH (function, image->functions)
        json_array_append_new(functions, function_as_json(&names, function));
    VEC_EACH (fault, image->faults)
        json_array_append_new(faults, fault_as_json(arena, &names, fault));
    VEC_EACH (kernel, image->kernels)
        json_array_append_new(kernels, kernel_as_json(&names, kernel));
    VEC_EACH (symbol, image->symbols)
        json_array_append_new(symbols, symbol_as_json(symbol));
    return json_pack("{ss so so ss sb so so so so so}", "language", image->image.language, "triple",
                     json_text(image->image.triple), "arch",
                     json_text(*image->image.arch ? image->image.arch : NULL), "in",
                     presences[image->presence], "identical", image->is_identical, "unreadable",
                     json_text(image->unreadable), "kernels", kernels, "symbols", symbols,
                     "functions", functions, "faults", faults);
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
