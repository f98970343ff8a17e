#include "lib/job/slice.h"

static void codec_entry(struct codec *codec, struct slice_entry *entry) {
    codec_text(codec, &entry->name);
    codec_text(codec, &entry->new_name);
    CODEC_ENUM(codec, entry->action, SLICE_ACTION_COUNT);
    CODEC_ENUM(codec, entry->visibility, VISIBILITY_COUNT);
    codec_u32(codec, &entry->address_space);
    codec_text(codec, &entry->declaration.prototype);
    codec_u32(codec, &entry->declaration.size);
    codec_u32(codec, &entry->declaration.alignment);
    codec_bool(codec, &entry->is_local);
    codec_bool(codec, &entry->needs_second_caller);
    codec_bool(codec, &entry->is_constant);
    codec_bool(codec, &entry->is_kept);
}

void codec_slice(struct codec *codec, struct slice *slice) {
    CODEC_VEC(codec, *slice, codec_entry);
    CODEC_ENUM(codec, slice->kind, SLICE_KIND_COUNT);
    CODEC_VEC(codec, slice->namesakes, codec_u64);
}
