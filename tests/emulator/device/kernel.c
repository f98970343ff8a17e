#include "device/kernel.h"

#include "base/stop.h"
#include "base/util.h"
#include "device/memory.h"

struct descriptor {
    uint32_t lds_bytes, stack_bytes, kernarg_bytes;
    uint8_t reserved_0[4];
    uint64_t entry_offset;
    uint8_t reserved_1[20];
    uint32_t rsrc3, rsrc1, rsrc2;
    uint16_t properties, preload;
    uint8_t reserved_2[4];
};

enum { GFX11_SGPRS = 106, ENTRY_ALIGNMENT = 256, PRELOAD_PROLOGUE_BYTES = 256 };

static const struct metadata *find_metadata(const struct image *image, const char *symbol) {
    for (size_t i = 0; i < image->kernels.count; i++)
        if (equal(metadata_get(&image->kernels.items[i], ".symbol")->text, symbol))
            return &image->kernels.items[i];
    gpu_fault("the image's metadata lacks it");
}

static void read_registers(struct kernel *kernel, const struct descriptor *descriptor) {
    unsigned vgpr_blocks = bit_field(descriptor->rsrc1, 0, 6) + 1;
    if (kernel->image->gpu->is_gfx11) {
        kernel->lanes = bit_field(descriptor->properties, 10, 1) ? 32 : 64;
        kernel->vgprs = vgpr_blocks * (kernel->lanes == 32 ? 8 : 4);
        kernel->sgprs = GFX11_SGPRS;
        kernel->spans_two_compute_units = bit_field(descriptor->rsrc1, 29, 1);
        if (kernel->vgprs > 256)
            gpu_fault("its descriptor asks for %u VGPRs, and a wave can have 256", kernel->vgprs);
        return;
    }
    /* VGPRs and AGPRs share one allocation, which the descriptor divides. */
    kernel->lanes = 64;
    kernel->vgprs = (bit_field(descriptor->rsrc3, 0, 6) + 1) * 4;
    if (kernel->vgprs > vgpr_blocks * 8)
        gpu_fault("its AGPRs start at %u, beyond the %u VGPRs that its descriptor grants",
                  kernel->vgprs, vgpr_blocks * 8);
    kernel->agprs = vgpr_blocks * 8 - kernel->vgprs;
    kernel->sgprs = (bit_field(descriptor->rsrc1, 6, 4) + 1) * 8;
    if (kernel->sgprs > 112)
        gpu_fault("its descriptor asks for %u SGPRs, and a wave can have 112", kernel->sgprs);
}

/* The descriptor and the metadata both give these, and runtimes differ in which they believe. So
 * the kernel gets only what both grant. */
static void read_memory(struct kernel *kernel, const struct descriptor *descriptor) {
    const struct metadata *listed = kernel->metadata;
    kernel->lds_bytes = (uint32_t)smaller(
        descriptor->lds_bytes, metadata_get(listed, ".group_segment_fixed_size")->number);
    kernel->stack_bytes = (uint32_t)smaller(
        descriptor->stack_bytes, metadata_get(listed, ".private_segment_fixed_size")->number);
    kernel->kernarg_bytes = (uint32_t)smaller(
        descriptor->kernarg_bytes, metadata_get(listed, ".kernarg_segment_size")->number);
    kernel->has_dynamic_stack = bit_field(descriptor->properties, 11, 1) &&
                                metadata_get(listed, ".uses_dynamic_stack")->number;
    kernel->has_stack = bit_field(descriptor->rsrc2, 0, 1);
}

static void read_inputs(struct kernel *kernel, const struct descriptor *descriptor) {
    kernel->user_sgprs = bit_field(descriptor->properties, 0, USER_SGPR_KINDS);
    kernel->user_sgpr_count = bit_field(descriptor->rsrc2, 1, 5);
    kernel->preloaded_words = bit_field(descriptor->preload, 0, 7);
    kernel->first_preloaded_word = bit_field(descriptor->preload, 7, 9);
    for (unsigned axis = 0; axis < 3; axis++)
        kernel->has_group_id[axis] = bit_field(descriptor->rsrc2, 7 + axis, 1);
    kernel->has_group_info = bit_field(descriptor->rsrc2, 10, 1);
    kernel->item_id_dimensions = bit_field(descriptor->rsrc2, 11, 2) + 1;
}

static void read_float_mode(struct kernel *kernel, const struct descriptor *descriptor) {
    enum { FLUSH_DENORMALS = 0, KEEP_DENORMALS = 3 };
    unsigned rounding = bit_field(descriptor->rsrc1, 12, 4);
    unsigned single = bit_field(descriptor->rsrc1, 16, 2);
    unsigned others = bit_field(descriptor->rsrc1, 18, 2);
    if (rounding || others != KEEP_DENORMALS ||
        (single != FLUSH_DENORMALS && single != KEEP_DENORMALS))
        cannot_emulate("its descriptor asks for a floating-point mode that is not emulated");
    kernel->keeps_denormals = single == KEEP_DENORMALS;
}

struct kernel kernel_find(struct image *image, const char *name) {
    whereabouts.kernel = name;
    const struct symbol *symbol = image_symbol(image, name, ".kd");
    struct descriptor descriptor;
    if (!symbol || !memory_find(symbol->address, sizeof descriptor))
        gpu_fault("the image lacks it");
    memcpy(&descriptor, host_pointer(symbol->address), sizeof descriptor);

    struct kernel kernel = {name, image, find_metadata(image, symbol->name), symbol->address,
                            symbol->address + descriptor.entry_offset};
    read_registers(&kernel, &descriptor);
    read_memory(&kernel, &descriptor);
    read_inputs(&kernel, &descriptor);
    read_float_mode(&kernel, &descriptor);

    uint64_t listed_lanes = metadata_get(kernel.metadata, ".wavefront_size")->number;
    if (kernel.lanes != listed_lanes)
        gpu_fault("its descriptor has waves of %u, and its metadata of %lu", kernel.lanes,
                  listed_lanes);
    if (symbol->address % sizeof descriptor || kernel.entry % ENTRY_ALIGNMENT)
        gpu_fault("its descriptor is not aligned to 64 bytes, or its entry to 256");
    /* That prologue loads the arguments on firmware that cannot preload them. */
    if (kernel.preloaded_words)
        kernel.entry += PRELOAD_PROLOGUE_BYTES;
    whereabouts.kernel = NULL;
    return kernel;
}
