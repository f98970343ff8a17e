#include "lib/plan/summary.h"

#include "lib/inputs/elf_file.h"
#include "lib/inputs/format.h"
#include "lib/inputs/spirv.h"

static void code_reference(struct codec *codec, struct reference *reference) {
    codec_u32(codec, &reference->symbol);
    CODEC_ENUM(codec, reference->kind, REFERENCE_KIND_COUNT);
    codec_bool(codec, &reference->is_repeated);
}

static void code_symbol(struct codec *codec, struct symbol *symbol) {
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
    CODEC_VEC(codec, symbol->references, code_reference);
    if (symbol->kind == SYMBOL_FUNCTION) {
        codec_text(codec, &symbol->file);
        codec_u32(codec, &symbol->line);
    }
}

static void code_debug_name(struct codec *codec, struct debug_name *name) {
    codec_u64(codec, &name->name);
    codec_u64(codec, &name->meaning);
}

void summary_code(struct codec *codec, struct summary *summary) {
    codec_bool(codec, &summary->is_native);
    codec_bool(codec, &summary->has_debug_info);
    codec_bool(codec, &summary->has_declarations);
    codec_bool(codec, &summary->has_printf_formats);
    CODEC_VEC(codec, summary->debug_names, code_debug_name);
    codec_text(codec, &summary->unsplit_reason);
    codec_text(codec, &summary->module_flags);
    CODEC_VEC(codec, summary->symbols, code_symbol);
    codec_words(codec, &summary->prototypes);
    VEC_EACH (symbol, summary->symbols) {
        codec->failed |= symbol->prototype > summary->prototypes.count;
        VEC_EACH (reference, symbol->references)
            codec->failed |= reference->symbol >= summary->symbols.count;
    }
}

const char *summary_of_object(struct arena *arena, struct bytes object,
                              struct summary *ret_summary) {
    struct object_symbols symbols;
    const char *fault = (format_of(object) == FORMAT_SPIRV ? spirv_symbols : elf_global_symbols)(
        arena, object, &symbols);
    if (fault)
        return fault;
    struct summary summary = {.is_native = true};
    VEC_EACH (symbol, symbols) {
        enum binding defined = symbol->is_weak ? BINDING_WEAK : BINDING_STRONG;
        enum binding undefined = symbol->is_weak ? BINDING_WEAK_UNDEFINED : BINDING_UNDEFINED;
        bool is_kernel =
            symbol->is_function &&
            (symbol->is_entry_point || text_starts_with(symbol->name, "__omp_offloading_"));
        VEC_PUSH(arena, summary.symbols,
                 (struct symbol){
                     .name = symbol->name,
                     .kind = symbol->is_function ? SYMBOL_FUNCTION : SYMBOL_VARIABLE,
                     .binding = symbol->is_defined ? defined : undefined,
                     .visibility = symbol->is_hidden ? VISIBILITY_HIDDEN : VISIBILITY_DEFAULT,
                     .flags = is_kernel ? SYMBOL_KERNEL : 0,
                 });
    }
    *ret_summary = summary;
    return NULL;
}
