#include "lib/job/parameters.h"

static void codec_pinned(struct codec *codec, struct pinned_variable *variable) {
    codec_text(codec, &variable->name);
    codec_u32(codec, &variable->address);
    codec_u32(codec, &variable->alignment);
    codec_bool(codec, &variable->escapes);
}

static void codec_pointers(struct codec *codec, struct pointer_parameters *pointers) {
    codec_words(codec, &pointers->copies);
    codec_bool(codec, &pointers->calls_indirectly);
    codec_bool(codec, &pointers->reports_registers);
    codec_bool(codec, &pointers->calls_other_units);
    codec_registers(codec, pointers->registers);
    codec_bool(codec, &pointers->passes_printf_buffer);
    codec_u32(codec, &pointers->pinned_bytes);
    CODEC_VEC(codec, pointers->pinned, codec_pinned);
}

void codec_slice_parameters(struct codec *codec, struct slice_parameters *parameters) {
    CODEC_VEC(codec, *parameters, codec_bytes_list);
}

void codec_compile_parameters(struct codec *codec, struct compile_parameters *parameters) {
    codec_codegen_options(codec, &parameters->options);
    codec_bool(codec, &parameters->is_unit);
    codec_bool(codec, &parameters->guards_openmp);
    codec_bool(codec, &parameters->is_fallback);
    codec_bool(codec, &parameters->unit.is_masked);
    codec_text(codec, &parameters->dwo_name);
    codec_bool(codec, &parameters->unit.needs_second_caller);
    codec_bool(codec, &parameters->unit.has_dynamic_lds);
    codec_pointers(codec, &parameters->unit.pointers);
    codec_words(codec, &parameters->unit.exports);
    codec_words(codec, &parameters->unit.late_callees);
    codec_words(codec, &parameters->module_flags);
    CODEC_VEC(codec, parameters->unit.overridden, codec_words);
}

void codec_restore_parameters(struct codec *codec, struct restore_parameters *parameters) {
    codec_codegen_options(codec, &parameters->options);
    codec_words(codec, &parameters->messages);
}

static void codec_kernel_needs(struct codec *codec, struct kernel_needs *kernel) {
    codec_text(codec, &kernel->name);
    codec_words(codec, &kernel->prototypes);
    codec_bool(codec, &kernel->is_in_doubt);
    codec_bool(codec, &kernel->uses_dynamic_lds);
    codec_u32(codec, &kernel->dynamic_lds_start);
    codec_bool(codec, &kernel->calls_out);
    codec_registers(codec, kernel->registers);
    codec_u32(codec, &kernel->lds_bytes);
    codec_u32(codec, &kernel->stack_bytes);
}

static void codec_pointer_target(struct codec *codec, struct pointer_target *target) {
    codec_text(codec, &target->name);
    codec_text(codec, &target->prototype);
}

static void codec_needs(struct codec *codec, struct image_needs *needs) {
    codec_bool(codec, &needs->is_split);
    codec_bool(codec, &needs->has_openmp);
    CODEC_VEC(codec, needs->kernels, codec_kernel_needs);
    CODEC_VEC(codec, needs->pointer_targets, codec_pointer_target);
}

void codec_link_parameters(struct codec *codec, struct link_parameters *parameters) {
    codec_text(codec, &parameters->triple);
    codec_text(codec, &parameters->arch);
    codec_words(codec, &parameters->linker_args);
    codec_bool(codec, &parameters->is_bitcode);
    codec_bool(codec, &parameters->runs_spirv_opt);
    codec_bool(codec, &parameters->writes_map);
    CODEC_VEC(codec, parameters->originals, codec_words);
    codec_words(codec, &parameters->kernels);
    codec_words(codec, &parameters->symbol_order);
    codec_needs(codec, &parameters->needs);
}

void codec_wrap_parameters(struct codec *codec, struct wrap_parameters *parameters) {
    codec_wrap_options(codec, &parameters->options);
    codec_u32(codec, &parameters->language);
    codec_words(codec, &parameters->triples);
    codec_words(codec, &parameters->archs);
}
