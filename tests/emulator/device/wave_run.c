/* Fetches a wave's instructions, checks their registers against the descriptor, and runs them. */

#include "base/stop.h"
#include "device/wave.h"
#include "isa/instruction.h"

/* On gfx9 the special registers are the last of a wave's SGPRs: VCC at the end, then XNACK_MASK,
 * then FLAT_SCRATCH. So a wave that uses the last needs room for all three. */
static unsigned special_sgprs(const struct image *image, const struct instruction *instruction) {
    if (image->gpu->is_gfx11)
        return 0;
    if (image->gpu->has_architected_scratch || instruction->uses_flat_scratch)
        return 6;
    if (image->may_use_xnack)
        return 4;
    return instruction->uses_vcc ? 2 : 0;
}

static void check_registers(struct dispatch *dispatch, const struct instruction *instruction) {
    const struct kernel *kernel = dispatch->kernel;
    if (instruction->vgprs > kernel->vgprs)
        gpu_fault("v%u is beyond the %u VGPRs that the descriptor grants", instruction->vgprs - 1,
                  kernel->vgprs);
    if (instruction->agprs > kernel->agprs)
        gpu_fault("a%u is beyond the %u AGPRs that the descriptor grants", instruction->agprs - 1,
                  kernel->agprs);

    dispatch->plain_sgprs = (unsigned)larger(dispatch->plain_sgprs, instruction->sgprs);
    dispatch->special_sgprs =
        (unsigned)larger(dispatch->special_sgprs, special_sgprs(kernel->image, instruction));
    if (dispatch->plain_sgprs + dispatch->special_sgprs > kernel->sgprs)
        gpu_fault("s%u and %u special registers are beyond the %u SGPRs that the descriptor grants",
                  dispatch->plain_sgprs - 1, dispatch->special_sgprs, kernel->sgprs);
}

unsigned wave_run(struct wave *wave, unsigned limit) {
    struct dispatch *dispatch = wave->dispatch;
    const struct image *image = dispatch->kernel->image;
    struct instruction **decoded = image->decoded[wave->lanes == 64];

    unsigned count = 0;
    for (; count < limit && wave->state == WAVE_READY; count++) {
        uint64_t offset = wave->pc - image->code_start;
        if (offset >= image->code_size || offset % 4)
            gpu_fault("it goes on at %#lx, where there is no code", wave->pc);
        struct instruction *instruction = decoded[offset / 4];
        if (!instruction)
            instruction = decoded[offset / 4] = instruction_decode(image, wave->lanes, wave->pc);

        whereabouts.location = &instruction->location;
        if (instruction->checked_for != dispatch->id) {
            check_registers(dispatch, instruction);
            instruction->checked_for = dispatch->id;
        }
        wave->pc += instruction->size;
        instruction->execute(wave, instruction);
    }
    return count;
}
