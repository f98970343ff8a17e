#include "lib/job/reports.h"

void registers_raise(uint32_t *registers, const uint32_t *least) {
    for (size_t kind = 0; kind < REGISTER_KIND_COUNT; kind++)
        if (least[kind] > registers[kind])
            registers[kind] = least[kind];
}

void codec_registers(struct codec *codec, uint32_t *registers) {
    for (size_t kind = 0; kind < REGISTER_KIND_COUNT; kind++)
        codec_u32(codec, &registers[kind]);
}

static void codec_kernel_report(struct codec *codec, struct kernel_report *kernel) {
    codec_text(codec, &kernel->name);
    codec_words(codec, &kernel->prototypes);
    codec_bool(codec, &kernel->calls_indirectly);
    codec_bool(codec, &kernel->is_in_doubt);
    codec_words(codec, &kernel->doubted_variables);
    codec_bool(codec, &kernel->uses_dynamic_lds);
    codec_u32(codec, &kernel->dynamic_lds_start);
    codec_registers(codec, kernel->registers);
    codec_u64(codec, &kernel->stack_bytes);
}

void codec_unit_report(struct codec *codec, struct unit_report *report) {
    codec_words(codec, &report->undefined);
    codec_bytes(codec, &report->dwo);
    codec_bytes(codec, &report->record);
    codec_text(codec, &report->fault);
    codec_words(codec, &report->direct_callees);
    codec_words(codec, &report->addresses_taken);
    codec_words(codec, &report->varied_variables);
    CODEC_VEC(codec, report->kernels, codec_kernel_report);
    codec_registers(codec, report->registers);
    codec_u64(codec, &report->nested_stack_bytes);
    codec_u64(codec, &report->deepest_stack_bytes);
}

void codec_image_report(struct codec *codec, struct image_report *report) {
    codec_bytes(codec, &report->usage);
    codec_bytes(codec, &report->map);
    codec_text(codec, &report->fault);
}
