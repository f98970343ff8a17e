#include "lib/job/parameters.h"

void registers_raise(uint32_t *registers, const uint32_t *least) {
    for (size_t kind = 0; kind < REGISTER_KIND_COUNT; kind++)
        if (least[kind] > registers[kind])
            registers[kind] = least[kind];
}

static void code_registers(struct codec *codec, uint32_t *registers) {
    for (size_t kind = 0; kind < REGISTER_KIND_COUNT; kind++)
        codec_u32(codec, &registers[kind]);
}

static void code_pinned(struct codec *codec, struct pinned_variable *variable) {
    codec_text(codec, &variable->name);
    codec_u32(codec, &variable->address);
    codec_u32(codec, &variable->alignment);
    codec_bool(codec, &variable->escapes);
}

static void code_pointers(struct codec *codec, struct pointer_parameters *pointers) {
    codec_words(codec, &pointers->copies);
    codec_bool(codec, &pointers->calls_indirectly);
    codec_bool(codec, &pointers->reports_registers);
    codec_bool(codec, &pointers->calls_other_units);
    code_registers(codec, pointers->registers);
    codec_bool(codec, &pointers->passes_printf_buffer);
    codec_u32(codec, &pointers->pinned_bytes);
    CODEC_VEC(codec, pointers->pinned, code_pinned);
}

void slice_parameters_code(struct codec *codec, struct slice_parameters *parameters) {
    CODEC_VEC(codec, *parameters, codec_bytes_list);
}

static void code_kernel_report(struct codec *codec, struct kernel_report *kernel) {
    codec_text(codec, &kernel->name);
    codec_words(codec, &kernel->prototypes);
    codec_bool(codec, &kernel->calls_indirectly);
    codec_bool(codec, &kernel->is_in_doubt);
    codec_words(codec, &kernel->doubted_variables);
    codec_bool(codec, &kernel->uses_dynamic_lds);
    codec_u32(codec, &kernel->dynamic_lds_start);
    code_registers(codec, kernel->registers);
    codec_u64(codec, &kernel->stack_bytes);
}

void call_report_code(struct codec *codec, struct call_report *report) {
    codec_text(codec, &report->fault);
    codec_words(codec, &report->direct_callees);
    codec_words(codec, &report->addresses_taken);
    codec_words(codec, &report->varied_variables);
    CODEC_VEC(codec, report->kernels, code_kernel_report);
    code_registers(codec, report->registers);
    codec_u64(codec, &report->nested_stack_bytes);
    codec_u64(codec, &report->deepest_stack_bytes);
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
    codec_bool(codec, &parameters->is_fallback);
    codec_bool(codec, &parameters->is_masked);
    codec_text(codec, &parameters->dwo_name);
    codec_bool(codec, &parameters->needs_second_caller);
    codec_bool(codec, &parameters->has_dynamic_lds);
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

static void code_kernel_needs(struct codec *codec, struct kernel_needs *kernel) {
    codec_text(codec, &kernel->name);
    codec_words(codec, &kernel->prototypes);
    codec_bool(codec, &kernel->is_in_doubt);
    codec_bool(codec, &kernel->uses_dynamic_lds);
    codec_u32(codec, &kernel->dynamic_lds_start);
    codec_bool(codec, &kernel->calls_out);
    code_registers(codec, kernel->registers);
    codec_u32(codec, &kernel->lds_bytes);
    codec_u32(codec, &kernel->stack_bytes);
}

static void code_pointer_target(struct codec *codec, struct pointer_target *target) {
    codec_text(codec, &target->name);
    codec_text(codec, &target->prototype);
}

static void code_needs(struct codec *codec, struct image_needs *needs) {
    codec_bool(codec, &needs->is_split);
    codec_bool(codec, &needs->has_openmp);
    CODEC_VEC(codec, needs->kernels, code_kernel_needs);
    CODEC_VEC(codec, needs->pointer_targets, code_pointer_target);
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
    code_needs(codec, &parameters->needs);
}

void wrap_parameters_code(struct codec *codec, struct wrap_parameters *parameters) {
    wrap_options_code(codec, &parameters->options);
    codec_u32(codec, &parameters->language);
    codec_words(codec, &parameters->triples);
    codec_words(codec, &parameters->archs);
}
