/* Vector instructions that move values between lanes, or to and from the scalar unit. */

#include "isa/operation.h"

static uint64_t chosen_lane(const struct wave *wave, const struct instruction *instruction) {
    return read_scalar(wave, &instruction->sources[1]) % wave->lanes;
}

static void read_chosen_lane(struct wave *wave, const struct instruction *instruction) {
    write_scalar(wave, &instruction->result,
                 read_lane(wave, &instruction->sources[0], chosen_lane(wave, instruction)));
}

static void write_chosen_lane(struct wave *wave, const struct instruction *instruction) {
    wave->vgprs[instruction->result.place][chosen_lane(wave, instruction)] =
        (uint32_t)read_scalar(wave, &instruction->sources[0]);
}

static void read_first_lane(struct wave *wave, const struct instruction *instruction) {
    uint64_t exec = lane_mask(wave, EXEC);
    write_scalar(wave, &instruction->result,
                 read_lane(wave, &instruction->sources[0], exec ? first_set_bit(exec) : 0));
}

static void swap(struct wave *wave, const struct instruction *instruction) {
    uint32_t *left = wave->vgprs[instruction->result.place];
    uint32_t *right = wave->vgprs[instruction->sources[0].place];
    FOR_EACH_LANE (lane, lane_mask(wave, EXEC)) {
        uint32_t held = left[lane];
        left[lane] = right[lane];
        right[lane] = held;
    }
}

OPERATION(v_readlane_b32, read_chosen_lane, TYPE_u32, {TYPE_u32, TYPE_u32});
OPERATION(v_writelane_b32, write_chosen_lane, TYPE_u32, {TYPE_u32, TYPE_u32});
OPERATION(v_readfirstlane_b32, read_first_lane, TYPE_u32, {TYPE_u32});
OPERATION(v_swap_b32, swap, TYPE_u32, {TYPE_u32});

static void take_offset(struct syntax *syntax, struct instruction *instruction) {
    instruction->sources[2].value = (uint64_t)syntax_take_number(syntax, "offset");
}

/* Each lane fetches from the lane whose number, times 4, it has. One that is disabled gives 0. On
 * gfx11, a wave of 64 does so within each of its halves. */
static void permute_backwards(struct wave *wave, const struct instruction *instruction) {
    const struct operand *sources = instruction->sources;
    uint64_t exec = lane_mask(wave, EXEC);
    unsigned span = wave->dispatch->kernel->image->gpu->is_gfx11 ? 32 : 64;
    uint32_t offered[LANES] = {0};
    FOR_EACH_LANE (lane, exec)
        offered[lane] = read_lane(wave, &sources[1], lane);
    FOR_EACH_LANE (lane, exec) {
        uint64_t from = (read_lane(wave, &sources[0], lane) + sources[2].value) / 4 % span;
        wave->vgprs[instruction->result.place][lane] = offered[lane / span * span + from];
    }
}

OPERATION(ds_bpermute_b32, permute_backwards, TYPE_u32, {TYPE_u32, TYPE_u32},
          .decode = take_offset);
