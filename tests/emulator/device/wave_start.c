/* Sets up a wave as "Initial Kernel Execution State" in LLVM's AMDGPUUsage says. Every register
 * that the descriptor does not ask to have set is garbage. */

#include "base/random.h"
#include "base/stop.h"
#include "device/wave.h"

/* No memory is there. Each wave's offset from it differs, so a kernel has to add its own. */
#define SCRATCH_ADDRESS UINT64_C(0x3000ff000000)
enum { SCRATCH_BYTES_PER_WAVE = 8 << 20 };

static unsigned put(struct wave *wave, unsigned place, const void *words, unsigned count) {
    memcpy(&wave->sgprs[place], words, count * sizeof *wave->sgprs);
    return place + count;
}

static void set_user_sgprs(struct wave *wave) {
    const struct dispatch *dispatch = wave->dispatch;
    const struct kernel *kernel = dispatch->kernel;
    const struct {
        unsigned count;
        uint64_t value[2];
    } inputs[USER_SGPR_KINDS] = {
        [USER_STACK_BUFFER] = {4,
                               {SCRATCH_ADDRESS | (uint64_t)STACK_BUFFER_SWIZZLED << 32,
                                STACK_BUFFER_RECORDS | (uint64_t)STACK_BUFFER_FORMAT << 32}},
        [USER_DISPATCH_POINTER] = {2, {(uint64_t)dispatch->packet}},
        [USER_QUEUE_POINTER] = {2, {(uint64_t)dispatch->queue}},
        [USER_KERNARG_POINTER] = {2, {(uint64_t)dispatch->kernarg}},
        [USER_DISPATCH_ID] = {2, {dispatch->id}},
        [USER_FLAT_SCRATCH] = {2, {SCRATCH_ADDRESS}},
        [USER_STACK_SIZE] = {1, {dispatch->stack_bytes}},
    };
    unsigned place = 0;
    for (unsigned kind = 0; kind < USER_SGPR_KINDS; kind++)
        if (kernel->user_sgprs >> kind & 1)
            place = put(wave, place, inputs[kind].value, inputs[kind].count);

    if (place + kernel->preloaded_words > kernel->user_sgpr_count)
        gpu_fault("its descriptor enables %u user SGPRs, and grants %u",
                  place + kernel->preloaded_words, kernel->user_sgpr_count);
    put(wave, place, (uint32_t *)dispatch->kernarg + kernel->first_preloaded_word,
        kernel->preloaded_words);
}

static void set_system_sgprs(struct wave *wave, const uint32_t group_id[3], unsigned index) {
    const struct kernel *kernel = wave->dispatch->kernel;
    uint32_t *next = &wave->sgprs[kernel->user_sgpr_count];
    for (unsigned axis = 0; axis < 3; axis++)
        if (kernel->has_group_id[axis])
            *next++ = group_id[axis];
    if (kernel->has_group_info)
        *next++ = (uint32_t)(index == 0) << 31 | wave->dispatch->waves_per_group;

    uint32_t scratch_offset = (index + 1) * SCRATCH_BYTES_PER_WAVE;
    wave->scratch_address = SCRATCH_ADDRESS + scratch_offset;
    if (kernel->image->gpu->has_architected_scratch)
        set_sgpr_pair(wave, FLAT_SCRATCH, wave->scratch_address);
    else if (kernel->has_stack)
        *next = scratch_offset;
}

/* The three IDs share v0, with ten bits each. Code that asks only for x takes the whole register
 * for it, so then the others are zero. */
static void set_item_ids(struct wave *wave, unsigned first_item, unsigned count) {
    const uint32_t *size = wave->dispatch->launch->group_size;
    unsigned dimensions = wave->dispatch->kernel->item_id_dimensions;
    for (unsigned lane = 0; lane < count; lane++) {
        uint32_t item = first_item + lane, *ids = &wave->vgprs[0][lane];
        uint32_t x = item % size[0], y = item / size[0] % size[1];
        uint32_t z = dimensions > 2 ? item / size[0] / size[1] : bit_field(*ids, 20, 10);
        *ids = dimensions == 1 ? x : x | y << 10 | z << 20;
    }
}

void wave_start(struct wave *wave, const uint32_t group_id[3], unsigned index) {
    const struct kernel *kernel = wave->dispatch->kernel;
    wave->pc = kernel->entry;
    wave->state = WAVE_READY;
    wave->lanes = kernel->lanes;
    wave->keeps_denormals = kernel->keeps_denormals;
    wave->indexing = 0;
    wave->stack_bytes_filled = 0;

    fill_with_garbage(wave->sgprs, sizeof wave->sgprs);
    fill_with_garbage(wave->vgprs, kernel->vgprs * sizeof *wave->vgprs);
    fill_with_garbage(wave->vgprs[FIRST_AGPR], smaller(kernel->agprs, 256) * sizeof *wave->vgprs);
    set_sgpr_pair(wave, SCC, random_below(2));

    set_user_sgprs(wave);
    set_system_sgprs(wave, group_id, index);
    unsigned first_item = index * wave->lanes;
    unsigned count = (unsigned)smaller(wave->dispatch->items_per_group - first_item, wave->lanes);
    set_item_ids(wave, first_item, count);
    set_sgpr_pair(wave, EXEC, low_bits(count));
}
