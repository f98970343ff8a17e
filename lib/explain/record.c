#include "lib/explain/record.h"

static void codec_kernel(struct codec *codec, struct function_record *kernel) {
    codec_text(codec, &kernel->name);
    CODEC_ENUM(codec, kernel->cause, CAUSE_COUNT);
    codec_text(codec, &kernel->callee);
}

static void codec_unit(struct codec *codec, struct unit_record *unit) {
    CODEC_ENUM(codec, unit->origin, JOB_ORIGIN_COUNT);
    CODEC_FIELDS(codec, unit, cost, work_ms, ties);
    CODEC_VEC(codec, unit->kernels, codec_kernel);
}

static void codec_change(struct codec *codec, struct usage_change *change) {
    codec_kernel_usage(codec, &change->before);
    codec_kernel_usage(codec, &change->after);
}

static void codec_image(struct codec *codec, struct image_record *image) {
    CODEC_FIELDS(codec, image, target, was_planned);
    CODEC_ENUM(codec, image->origin, JOB_ORIGIN_COUNT);
    codec_text(codec, &image->unsplit_reason);
    CODEC_VEC(codec, image->units, codec_unit);
    CODEC_VEC(codec, image->changes, codec_change);
}

static void codec_source(struct codec *codec, struct function_source *source) {
    CODEC_FIELDS(codec, source, object, file, line);
}

static void codec_function(struct codec *codec, struct function_record *function) {
    codec_kernel(codec, function);
    codec_source(codec, &function->source);
}

/* These come after all that version 1 has. */
static void codec_image_additions(struct codec *codec, struct image_record *image) {
    codec_words(codec, &image->tie_causes);
    VEC_EACH (unit, image->units)
        VEC_EACH (kernel, unit->kernels)
            codec_source(codec, &kernel->source);
    VEC_EACH (change, image->changes)
        codec_source(codec, &change->source);
    VEC_EACH (unit, image->units)
        CODEC_VEC(codec, unit->functions, codec_function);
}

void codec_link_record(struct codec *codec, struct link_record *record) {
    uint32_t version = codec_below(codec, RECORD_VERSION, RECORD_VERSION + 1);
    CODEC_FIELDS(codec, record, output, time_us);
    CODEC_ENUM(codec, record->ending, ENDING_COUNT);
    CODEC_FIELDS(codec, record, subject, device_ms, host_ms);
    CODEC_VEC(codec, record->images, codec_image);
    /* Reading past the end of an older record gives empty values, as it should. */
    struct codec nothing = codec_reader(codec->arena, bytes_of(""));
    struct codec *rest = version == 1 ? &nothing : codec;
    codec->failed |= version != 1 && version != 4 && version != RECORD_VERSION;
    CODEC_FIELDS(rest, record, run_id, native_input, failed_delegation);
    VEC_EACH (image, record->images)
        codec_image_additions(rest, image);
    rest = version < 5 ? &nothing : codec;
    VEC_EACH (image, record->images)
        CODEC_FIELDS(rest, image, bottleneck, advice);
}
