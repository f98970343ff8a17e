/* Runs a vector operation: fetches its sources, and stores its results in the enabled lanes. */

#include "isa/vector.h"

#include <immintrin.h>

struct lane_values {
    _Alignas(64) uint32_t low[LANES];
    uint32_t high[LANES];
};

#define FOR_ALL_LANES(lane) _Pragma("unroll") for (unsigned(lane) = 0; (lane) < LANES; (lane)++)

static void broadcast(uint32_t *lanes, uint32_t value) {
    FOR_ALL_LANES (lane)
        lanes[lane] = value;
}

/* Gives each lane all ones or all zeros. */
static void spread_mask(uint32_t *lanes, uint64_t mask) {
    const __m256i bits = _mm256_setr_epi32(1, 2, 4, 8, 16, 32, 64, 128);
#pragma unroll
    for (unsigned lane = 0; lane < LANES; lane += 8) {
        __m256i chosen = _mm256_and_si256(_mm256_set1_epi32((int)(mask >> lane)), bits);
        _mm256_storeu_si256((__m256i *)&lanes[lane], _mm256_cmpeq_epi32(chosen, bits));
    }
}

static uint64_t gather_mask(const uint32_t *flags) {
    uint64_t mask = 0;
#pragma unroll
    for (unsigned lane = 0; lane < LANES; lane += 8) {
        __m256i signs = _mm256_slli_epi32(_mm256_loadu_si256((const __m256i *)&flags[lane]), 31);
        mask |= (uint64_t)_mm256_movemask_ps(_mm256_castsi256_ps(signs)) << lane;
    }
    return mask;
}

static void flush_denormals(uint32_t *lanes) {
    FOR_ALL_LANES (lane)
        lanes[lane] &= lanes[lane] & 0x7f800000 ? UINT32_MAX : 0x80000000;
}

static void apply_modifiers(const struct operand *source, enum type type,
                            struct lane_values *values) {
    if (source->bits) {
        unsigned left = 32 - source->first_bit - source->bits, right = 32 - source->bits;
        for (unsigned lane = 0; lane < LANES; lane++) {
            uint32_t top = values->low[lane] << left;
            values->low[lane] = source->is_sign_extended ? (u32)((i32)top >> right) : top >> right;
        }
    }
    uint32_t *signed_words = type_bits(type) == 64 ? values->high : values->low;
    uint32_t sign = type_bits(type) == 16 ? 0x8000 : 0x80000000;
    uint32_t cleared = source->is_absolute ? sign : 0, flipped = source->is_negated ? sign : 0;
    FOR_ALL_LANES (lane)
        signed_words[lane] = (signed_words[lane] & ~cleared) ^ flipped;
}

/* A plain VGPR is read where it is. Any other source is made in `room`. */
static void fetch(const struct wave *wave, const struct operand *source, enum type type,
                  struct lane_values *room, const uint32_t **low, const uint32_t **high) {
    *low = room->low;
    *high = room->high;
    bool flushes = type == TYPE_f32 && !wave->keeps_denormals;
    bool is_modified = source->bits || source->is_absolute || source->is_negated || flushes;
    if (type == TYPE_none)
        return;
    if (type == TYPE_bit) {
        spread_mask(room->low, read_scalar(wave, source));
    } else if (source->kind != OPERAND_VGPR) {
        uint64_t value = read_scalar(wave, source);
        broadcast(room->low, (uint32_t)value);
        if (type_bits(type) == 64)
            broadcast(room->high, (uint32_t)(value >> 32));
    } else if (is_modified) {
        memcpy(room, &wave->vgprs[source->place], source->count * sizeof room->low);
    } else {
        *low = wave->vgprs[source->place];
        *high = wave->vgprs[source->place + source->count - 1];
    }
    if (is_modified)
        apply_modifiers(source, type, room);
    if (flushes)
        flush_denormals(room->low);
}

/* A NaN becomes 0. */
#define CLAMPED(value) ((value) > 0 ? MIN(value, 1) : 0)

static void clamp(enum type type, struct lane_results *results) {
    for (unsigned lane = 0; lane < LANES; lane++) {
        u64 bits = results->low[lane];
        if (type == TYPE_f16)
            bits = REINTERPRET(u16, f16, CLAMPED(REINTERPRET(f16, u16, bits)));
        else if (type == TYPE_f32)
            bits = REINTERPRET(u32, f32, CLAMPED(REINTERPRET(f32, u32, bits)));
        else
            bits = REINTERPRET(
                u64, f64, CLAMPED(REINTERPRET(f64, u64, bits | (u64)results->high[lane] << 32)));
        results->low[lane] = (u32)bits;
        results->high[lane] = (u32)(bits >> 32);
    }
}

static void compute(const struct wave *wave, const struct instruction *instruction,
                    struct lane_results *results) {
    const struct operation *operation = instruction->operation;
    struct lane_values room[3];
    struct lane_sources sources;
    sources.condition = instruction->condition;
    for (unsigned i = 0; i < 3; i++)
        fetch(wave, &instruction->sources[i], operation->sources[i], &room[i], &sources.low[i],
              &sources.high[i]);
    operation->compute(results, &sources);
    if (instruction->clamps)
        clamp(operation->result, results);
    if (operation->result == TYPE_f32 && !wave->keeps_denormals)
        flush_denormals(results->low);
}

static void store_register(struct wave *wave, unsigned place, const uint32_t *restrict values) {
    uint32_t *restrict lanes = wave->vgprs[place];
    uint64_t exec = lane_mask(wave, EXEC);
    if (exec == low_bits(wave->lanes)) {
        memcpy(lanes, values, sizeof *wave->vgprs);
        return;
    }
    uint32_t enabled[LANES];
    spread_mask(enabled, exec);
    FOR_ALL_LANES (lane)
        lanes[lane] = (values[lane] & enabled[lane]) | (lanes[lane] & ~enabled[lane]);
}

static void move_into_part(const struct wave *wave, const struct operand *result,
                           uint32_t *values) {
    uint32_t part = (uint32_t)low_bits(result->bits) << result->first_bit;
    uint32_t kept = result->keeps_other_bits ? ~part : 0;
    for (unsigned lane = 0; lane < LANES; lane++)
        values[lane] =
            (values[lane] << result->first_bit & part) | (wave->vgprs[result->place][lane] & kept);
}

static void store(struct wave *wave, const struct instruction *instruction,
                  struct lane_results *results) {
    const struct operand *result = &instruction->result;
    if (result->bits)
        move_into_part(wave, result, results->low);
    if (result->count > 0)
        store_register(wave, result->place, results->low);
    if (result->count > 1)
        store_register(wave, result->place + 1, results->high);

    if (instruction->operation->traits & WRITES_MASK) {
        uint64_t mask = gather_mask(results->flags) & lane_mask(wave, EXEC);
        write_scalar(wave, &instruction->mask_result, mask);
        if (instruction->writes_exec)
            set_lane_mask(wave, EXEC, mask);
    }
}

static void add_index(const struct wave *wave, struct operand *operand) {
    if (operand->kind != OPERAND_VGPR)
        return;
    uint64_t place = (uint64_t)operand->place + wave->sgprs[M0];
    unsigned granted = wave->dispatch->kernel->vgprs;
    if (place + operand->count > granted)
        gpu_fault("v%lu is beyond the %u VGPRs that the descriptor grants", place, granted);
    operand->place = (unsigned)place;
}

void vector_execute(struct wave *wave, const struct instruction *instruction) {
    unsigned traits = instruction->operation->traits | wave->indexing;
    struct instruction indexed;
    if (traits & (INDEXES_SOURCE | INDEXES_RESULT)) {
        /* With no lane enabled, the index is that of no lane, and may be anything. */
        if (!lane_mask(wave, EXEC))
            return;
        indexed = *instruction;
        add_index(wave, traits & INDEXES_SOURCE ? &indexed.sources[0] : &indexed.result);
        instruction = &indexed;
    }

    struct lane_results results, partner_results;
    compute(wave, instruction, &results);
    if (instruction->partner) {
        compute(wave, instruction->partner, &partner_results);
        store(wave, instruction->partner, &partner_results);
    }
    store(wave, instruction, &results);
}
