#include "lib/job/summary.h"

static void codec_reference(struct codec *codec, struct reference *reference) {
    codec_u32(codec, &reference->symbol);
    CODEC_ENUM(codec, reference->kind, REFERENCE_KIND_COUNT);
    codec_bool(codec, &reference->is_repeated);
}

static void codec_symbol(struct codec *codec, struct symbol *symbol) {
    codec_text(codec, &symbol->name);
    CODEC_ENUM(codec, symbol->kind, SYMBOL_KIND_COUNT);
    CODEC_ENUM(codec, symbol->binding, BINDING_COUNT);
    CODEC_ENUM(codec, symbol->visibility, VISIBILITY_COUNT);
    codec_u32(codec, &symbol->flags);
    codec_u32(codec, &symbol->address_space);
    codec_u32(codec, &symbol->size);
    codec_u32(codec, &symbol->alignment);
    codec_u32(codec, &symbol->signature);
    codec_u32(codec, &symbol->prototype);
    codec_u64(codec, &symbol->code_hash);
    CODEC_VEC(codec, symbol->references, codec_reference);
    if (symbol->kind == SYMBOL_FUNCTION) {
        codec_text(codec, &symbol->file);
        codec_u32(codec, &symbol->line);
    }
}

static void codec_debug_name(struct codec *codec, struct debug_name *name) {
    codec_u64(codec, &name->name);
    codec_u64(codec, &name->meaning);
}

void codec_summary(struct codec *codec, struct summary *summary) {
    codec_bool(codec, &summary->is_native);
    codec_bool(codec, &summary->has_debug_info);
    codec_bool(codec, &summary->has_declarations);
    codec_bool(codec, &summary->has_printf_formats);
    CODEC_VEC(codec, summary->debug_names, codec_debug_name);
    codec_text(codec, &summary->unsplit_reason);
    codec_text(codec, &summary->module_flags);
    CODEC_VEC(codec, summary->symbols, codec_symbol);
    codec_words(codec, &summary->prototypes);
    VEC_EACH (symbol, summary->symbols) {
        codec->failed |= symbol->prototype > summary->prototypes.count;
        VEC_EACH (reference, symbol->references)
            codec->failed |= reference->symbol >= summary->symbols.count;
    }
}
