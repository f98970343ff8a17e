/* A wave: the registers and stacks of 32 or 64 work-items that run in lockstep. */
#pragma once

#include "base/util.h"
#include "device/dispatch.h"

/* A wave of 32 computes 64 lanes too, and never enables the upper ones. */
enum { LANES = 64 };

/* Places in `sgprs`. The special registers follow the plain ones, and each has room for a pair. */
enum { VCC = 106, FLAT_SCRATCH = 108, M0 = 110, EXEC = 112, SCC = 114, SGPR_PLACES = 116 };

/* Places in `vgprs`. */
enum { FIRST_AGPR = 256, VGPR_PLACES = 512 };

enum wave_state { WAVE_READY, WAVE_SLEEPING, WAVE_AT_BARRIER, WAVE_ENDED };

struct wave {
    _Alignas(64) uint32_t vgprs[VGPR_PLACES][LANES];
    uint32_t sgprs[SGPR_PLACES];
    bool keeps_denormals; /* In single precision. */
    unsigned indexing;    /* INDEXES_SOURCE or INDEXES_RESULT, after s_set_gpr_idx_on. */
    uint64_t pc;          /* While an instruction runs, this is the address of the next. */
    enum wave_state state;
    unsigned lanes;

    struct dispatch *dispatch;
    uint8_t *lds;
    /* The lanes' stacks, one after another. Most of a large one is never used, so they get their
     * garbage only as far as any lane has reached. */
    uint8_t *stacks;
    uint32_t stack_bytes_filled;
    /* Where the wave is told that its stacks are. It is an address only in name. */
    uint64_t scratch_address;
};

/* Words 1 to 3 of the buffer descriptor of gfx90a's stack, less the address. */
#define STACK_BUFFER_SWIZZLED UINT32_C(0x80000000)
#define STACK_BUFFER_RECORDS UINT32_C(0xffffffff)
#define STACK_BUFFER_FORMAT UINT32_C(0x00ea4fac)

/* Gives wave `index` of a work-group its first state. `dispatch`, `lds` and `stacks` are set. */
void wave_start(struct wave *wave, const uint32_t group_id[3], unsigned index);

/* Runs up to `limit` instructions, while the wave is ready. Returns how many it ran. */
unsigned wave_run(struct wave *wave, unsigned limit);

static inline uint64_t sgpr_pair(const struct wave *wave, unsigned place) {
    return number_at(&wave->sgprs[place], 8);
}

static inline void set_sgpr_pair(struct wave *wave, unsigned place, uint64_t value) {
    memcpy(&wave->sgprs[place], &value, 8);
}

/* A mask has a bit for each lane, so it takes one SGPR or two. */
static inline uint64_t lane_mask(const struct wave *wave, unsigned place) {
    return wave->lanes == 32 ? wave->sgprs[place] : sgpr_pair(wave, place);
}

static inline void set_lane_mask(struct wave *wave, unsigned place, uint64_t mask) {
    if (wave->lanes == 32)
        wave->sgprs[place] = (uint32_t)mask;
    else
        set_sgpr_pair(wave, place, mask);
}

#define FOR_EACH_LANE(lane, mask)                                                                  \
    for (uint64_t left_ = (mask), (lane); left_ && ((lane) = (unsigned)__builtin_ctzll(left_), 1); \
         left_ &= left_ - 1)
