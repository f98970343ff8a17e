#include "lib/explain/story.h"

static void code_kernel(struct codec *codec, struct kernel_story *kernel) {
    codec_text(codec, &kernel->name);
    CODEC_ENUM(codec, kernel->cause, CAUSE_COUNT);
    codec_text(codec, &kernel->callee);
}

static void code_unit(struct codec *codec, struct unit_story *unit) {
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

static void code_image(struct codec *codec, struct image_story *image) {
    codec_text(codec, &image->target);
    codec_bool(codec, &image->was_planned);
    CODEC_ENUM(codec, image->origin, JOB_ORIGIN_COUNT);
    codec_text(codec, &image->obstacle);
    CODEC_VEC(codec, image->units, code_unit);
    CODEC_VEC(codec, image->changes, code_change);
}

void story_code(struct codec *codec, struct story *story) {
    codec_below(codec, STORY_VERSION, STORY_VERSION + 1);
    codec_text(codec, &story->output);
    codec_u64(codec, &story->time_us);
    CODEC_ENUM(codec, story->ending, ENDING_COUNT);
    codec_text(codec, &story->subject);
    codec_u64(codec, &story->device_ms);
    codec_u64(codec, &story->host_ms);
    CODEC_VEC(codec, story->images, code_image);
}
