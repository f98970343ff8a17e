#include "lib/explain/record.h"

static void code_kernel(struct codec *codec, struct function_record *kernel) {
    codec_text(codec, &kernel->name);
    CODEC_ENUM(codec, kernel->cause, CAUSE_COUNT);
    codec_text(codec, &kernel->callee);
}

static void code_unit(struct codec *codec, struct unit_record *unit) {
    CODEC_ENUM(codec, unit->origin, JOB_ORIGIN_COUNT);
    codec_u64(codec, &unit->cost);
    codec_u64(codec, &unit->work_ms);
    codec_u32(codec, &unit->ties);
    CODEC_VEC(codec, unit->kernels, code_kernel);
}

static void code_change(struct codec *codec, struct usage_change *change) {
    kernel_usage_code(codec, &change->before);
    kernel_usage_code(codec, &change->after);
}

static void code_image(struct codec *codec, struct image_record *image) {
    codec_text(codec, &image->target);
    codec_bool(codec, &image->was_planned);
    CODEC_ENUM(codec, image->origin, JOB_ORIGIN_COUNT);
    codec_text(codec, &image->unsplit_reason);
    CODEC_VEC(codec, image->units, code_unit);
    CODEC_VEC(codec, image->changes, code_change);
}

static void code_source(struct codec *codec, uint32_t version, struct function_source *source) {
    if (version < 3) {
        *source = (struct function_source){"", ""};
        return;
    }
    codec_text(codec, &source->object);
    codec_text(codec, &source->file);
    codec_u32(codec, &source->line);
}

static void code_function(struct codec *codec, struct function_record *function) {
    code_kernel(codec, function);
    code_source(codec, RECORD_VERSION, &function->source);
}

/* What later versions added to an image comes after all that version 2 has. */
static void code_image_additions(struct codec *codec, uint32_t version,
                                 struct image_record *image) {
    if (version >= 3)
        codec_words(codec, &image->tie_causes);
    VEC_EACH (unit, image->units)
        VEC_EACH (kernel, unit->kernels)
            code_source(codec, version, &kernel->source);
    VEC_EACH (change, image->changes)
        code_source(codec, version, &change->source);
    VEC_EACH (unit, image->units)
        if (version >= 4)
            CODEC_VEC(codec, unit->functions, code_function);
}

void link_record_code(struct codec *codec, struct link_record *record) {
    uint32_t version = codec_below(codec, RECORD_VERSION, RECORD_VERSION + 1);
    codec_text(codec, &record->output);
    codec_u64(codec, &record->time_us);
    CODEC_ENUM(codec, record->ending, ENDING_COUNT);
    codec_text(codec, &record->subject);
    codec_u64(codec, &record->device_ms);
    codec_u64(codec, &record->host_ms);
    CODEC_VEC(codec, record->images, code_image);
    if (version >= 2) {
        codec_u64(codec, &record->run_id);
        codec_text(codec, &record->native_input);
    } else {
        record->native_input = "";
    }
    if (version >= 3)
        codec_text(codec, &record->failed_delegation);
    else
        record->failed_delegation = "";
    VEC_EACH (image, record->images)
        code_image_additions(codec, version, image);
}
