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

void codec_kernel_report(struct codec *codec, struct kernel_report *kernel) {
    CODEC_FIELDS(codec, kernel, name, prototypes, calls_indirectly, is_in_doubt, doubted_variables,
                 uses_dynamic_lds, dynamic_lds_start);
    codec_registers(codec, kernel->registers);
    codec_u64(codec, &kernel->stack_bytes);
}

void codec_unit_report(struct codec *codec, struct unit_report *report) {
    CODEC_FIELDS(codec, report, undefined, dwo, record, fault, direct_callees, addresses_taken,
                 varied_variables);
    CODEC_VEC(codec, report->kernels, codec_kernel_report);
    codec_registers(codec, report->registers);
    CODEC_FIELDS(codec, report, nested_stack_bytes, deepest_stack_bytes);
}

void codec_image_report(struct codec *codec, struct image_report *report) {
    CODEC_FIELDS(codec, report, usage, map, fault);
}
