#include "lib/job/parameters.h"

static void code_pinned(struct codec *codec, struct pinned_variable *variable) {
    codec_text(codec, &variable->name);
    codec_u32(codec, &variable->address);
    codec_u32(codec, &variable->alignment);
    codec_bool(codec, &variable->escapes);
}

static void code_pointers(struct codec *codec, struct pointer_parameters *pointers) {
    codec_words(codec, &pointers->copies);
    codec_bool(codec, &pointers->reports_registers);
    codec_bool(codec, &pointers->calls_other_units);
    for (size_t i = 0; i < REGISTER_KIND_COUNT; i++)
        codec_u32(codec, &pointers->registers[i]);
    codec_u32(codec, &pointers->pinned_bytes);
    CODEC_VEC(codec, pointers->pinned, code_pinned);
}

void slice_parameters_code(struct codec *codec, struct slice_parameters *parameters) {
    CODEC_VEC(codec, *parameters, codec_bytes_list);
}

void call_report_code(struct codec *codec, struct call_report *report) {
    for (size_t i = 0; i < REGISTER_KIND_COUNT; i++)
        codec_u32(codec, &report->registers[i]);
    codec_words(codec, &report->direct_callees);
    codec_words(codec, &report->indirect_callers);
}

bool call_report_read(struct arena *arena, struct side_files files,
                      struct call_report *ret_report) {
    *ret_report = (struct call_report){0};
    VEC_EACH (file, files)
        if (text_equal(file->name, CALLS_FILE))
            return DECODE(arena, file->bytes, call_report_code, ret_report) == 0;
    return false;
}

void compile_parameters_code(struct codec *codec, struct compile_parameters *parameters) {
    codegen_options_code(codec, &parameters->options);
    codec_bool(codec, &parameters->is_unit);
    codec_bool(codec, &parameters->guards_openmp);
    codec_bool(codec, &parameters->is_masked);
    codec_text(codec, &parameters->dwo_name);
    codec_bool(codec, &parameters->needs_second_caller);
    code_pointers(codec, &parameters->pointers);
    codec_words(codec, &parameters->exports);
    codec_words(codec, &parameters->late_callees);
    codec_words(codec, &parameters->module_flags);
    CODEC_VEC(codec, parameters->overridden, codec_words);
}

void restore_parameters_code(struct codec *codec, struct restore_parameters *parameters) {
    codegen_options_code(codec, &parameters->options);
    codec_words(codec, &parameters->messages);
}

void link_parameters_code(struct codec *codec, struct link_parameters *parameters) {
    codec_text(codec, &parameters->triple);
    codec_text(codec, &parameters->arch);
    codec_words(codec, &parameters->linker_args);
    codec_bool(codec, &parameters->is_bitcode);
    codec_bool(codec, &parameters->runs_spirv_opt);
    codec_bool(codec, &parameters->writes_map);
    CODEC_VEC(codec, parameters->originals, codec_words);
    codec_words(codec, &parameters->kernels);
    codec_words(codec, &parameters->symbol_order);
}

void wrap_parameters_code(struct codec *codec, struct wrap_parameters *parameters) {
    wrap_options_code(codec, &parameters->options);
    codec_u32(codec, &parameters->language);
    codec_words(codec, &parameters->triples);
    codec_words(codec, &parameters->archs);
}
