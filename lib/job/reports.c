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

static void codec_function_report(struct codec *codec, struct function_report *function) {
    CODEC_VEC(codec, function->callees, codec_u32);
    CODEC_FIELDS(codec, function, name, outside_callees, prototypes, calls_indirectly, is_in_doubt,
                 doubted_variables, uses_dynamic_lds, is_address_taken);
    codec_registers(codec, function->registers);
    CODEC_FIELDS(codec, function, frame_bytes, has_dynamic_frame, hidden_arguments, pinned_end,
                 is_kernel, has_lds_for_pointers, pinned_bytes, dynamic_lds_start);
}

void codec_unit_report(struct codec *codec, struct unit_report *report) {
    CODEC_FIELDS(codec, report, undefined, dwo, record, fault, direct_callees, addresses_taken,
                 varied_variables);
    CODEC_VEC(codec, report->functions, codec_function_report);
    VEC_EACH (function, report->functions)
        VEC_EACH (callee, function->callees)
            codec->failed |= *callee >= report->functions.count;
}

void codec_image_report(struct codec *codec, struct image_report *report) {
    CODEC_FIELDS(codec, report, usage, map, fault, faulty_kernel);
}
