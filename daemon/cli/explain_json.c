#include "daemon/cli/demangled.h"
#include "daemon/cli/explain_views.h"
#include "daemon/reports/json.h"
#include "lib/explain/labels.h"

#include <stdio.h>

static json_t *text_or_null(const char *text) {
    return json_text(*text ? text : NULL);
}

static json_t *with_source(json_t *object, struct function_source source) {
    json_object_set_new(object, "object", text_or_null(source.object));
    json_object_set_new(object, "file", text_or_null(source.file));
    json_object_set_new(object, "line", source.line ? json_integer(source.line) : json_null());
    return object;
}

static json_t *functions_as_json(const struct demangled *names, struct function_records records) {
    json_t *functions = json_array();
    VEC_EACH (function, records)
        json_array_append_new(
            functions,
            with_source(json_pack("{so so so so}", "symbol", json_text(function->name), "name",
                                  json_text(demangled_name(names, function->name)), "cause",
                                  json_text(cause_labels[function->cause].key), "callee",
                                  text_or_null(function->callee)),
                        function->source));
    return functions;
}

static json_t *ties_as_json(uint32_t bits) {
    json_t *ties = json_array();
    for (size_t i = 0; i < TIE_COUNT; i++)
        if (bits >> i & 1)
            json_array_append_new(ties, json_string(tie_labels[i].key));
    return ties;
}

static json_t *tie_causes_as_json(const struct image_record *image) {
    json_t *causes = json_object();
    for (size_t i = 0; i < TIE_COUNT; i++)
        if (*image_tie_cause(image, i))
            json_object_set_new(causes, tie_labels[i].key, json_text(image_tie_cause(image, i)));
    return causes;
}

static json_t *unit_as_json(const struct demangled *names, const struct unit_record *unit) {
    return json_pack("{ss sI sI so so so}", "origin", origin_labels[unit->origin].key,
                     "estimate_ms", (json_int_t)job_estimate_ms(unit->cost), "work_ms",
                     (json_int_t)unit->work_ms, "ties", ties_as_json(unit->ties), "kernels",
                     functions_as_json(names, unit->kernels), "functions",
                     functions_as_json(names, unit->functions));
}

static json_t *usage_as_json(const struct kernel_usage *usage) {
    json_t *amounts = json_object();
    for (size_t i = 0; i < RESOURCE_COUNT; i++)
        json_object_set_new(amounts, resource_labels[i].key,
                            json_integer((json_int_t)usage->amounts[i]));
    return amounts;
}

static json_t *image_as_json(struct arena *arena, const struct image_record *image) {
    struct demangled names = demangled_for_image(arena, image);
    json_t *units = json_array(), *groups = json_array(), *changes = json_array();
    VEC_EACH (unit, image->units) {
        if (image->was_planned)
            json_array_append_new(units, unit_as_json(&names, unit));
        if (unit_keeps_kernels_together(unit))
            json_array_append_new(groups,
                                  json_pack("{so so}", "ties", ties_as_json(unit->ties), "kernels",
                                            functions_as_json(&names, unit->kernels)));
    }
    VEC_EACH (change, image->changes)
        json_array_append_new(
            changes,
            with_source(json_pack("{so so so so}", "symbol", json_text(change->after.name), "name",
                                  json_text(demangled_name(&names, change->after.name)), "before",
                                  usage_as_json(&change->before), "after",
                                  usage_as_json(&change->after)),
                        change->source));
    struct words target = text_split(arena, image->target, " ");
    return json_pack("{so so ss so so so so so so so}", "triple",
                     json_text(target.count ? target.items[0] : NULL), "arch",
                     json_text(target.count > 1 ? target.items[1] : NULL), "origin",
                     image->was_planned ? "units" : origin_labels[image->origin].key,
                     "one_module_because", text_or_null(image->unsplit_reason), "units", units,
                     "kept_together", groups, "tie_causes", tie_causes_as_json(image),
                     "resource_changes", changes, "slow_unit_because",
                     text_or_null(image->bottleneck), "advice", text_or_null(image->advice));
}

void explain_print_json(struct arena *arena, const struct link_record *record) {
    static const char *const endings[ENDING_COUNT] = {"linked", "failed", "delegated"};
    json_t *images = json_array();
    VEC_EACH (image, record->images)
        json_array_append_new(images, image_as_json(arena, image));
    const char *subjects[ENDING_COUNT] = {"", "", record->failed_delegation};
    subjects[record->ending] = record->subject;
    json_auto_t *all = json_pack(
        "{so sI ss so so so sI sI so so}", "output", json_text(record->output), "linked_at",
        (json_int_t)(record->time_us / 1000000), "result", endings[record->ending], "host_linker",
        text_or_null(subjects[ENDING_LINKED]), "error", text_or_null(subjects[ENDING_FAILED]),
        "delegated_for", text_or_null(subjects[ENDING_DELEGATED]), "device_ms",
        (json_int_t)record->device_ms, "host_ms", (json_int_t)record->host_ms, "needs_offload_lto",
        text_or_null(record->native_input), "images", images);
    fputs((const char *)json_bytes(arena, all).data, stdout);
}
