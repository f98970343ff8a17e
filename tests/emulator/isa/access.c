/* Runs loads, stores and atomics, lane by lane, and checks every byte against what the launch was
 * granted. */

#include "isa/access.h"

#include <math.h>

#include "base/random.h"
#include "device/memory.h"

enum { STACK_FILL_BYTES = 128, BUFFER_ADDRESS_BITS = 48 };

#define INLINED inline __attribute__((always_inline))

static const char *verb(enum action action) {
    return action == LOAD ? "reads" : "writes";
}

/* `region` is the one that the last lane reached, which is usually this lane's too. */
static INLINED uint8_t *in_global_memory(const struct access *access, uint64_t address,
                                         unsigned bytes, const struct region **region) {
    if (!*region || !region_holds(*region, address, bytes))
        *region = memory_find(address, bytes);
    if (!*region)
        gpu_fault("it %s %#lx, which is outside the device's memory", verb(access->action),
                  address);
    if (access->action != LOAD && !(*region)->is_writable)
        gpu_fault("it writes %#lx, which is read-only", address);
    return host_pointer(address);
}

static INLINED uint8_t *in_lds(const struct wave *wave, const struct access *access,
                               uint32_t offset) {
    uint64_t end = (uint64_t)offset + access->bytes;
    if (end > wave->dispatch->lds_bytes)
        gpu_fault("it %s LDS byte %lu, beyond the %u bytes of LDS that the launch is granted",
                  verb(access->action), end - 1, wave->dispatch->lds_bytes);
    return wave->lds + offset;
}

static void extend_stacks(struct wave *wave, enum action action, uint64_t end) {
    uint64_t size = wave->dispatch->stack_bytes, filled = wave->stack_bytes_filled;
    if (end > size)
        gpu_fault("it %s stack byte %lu, beyond the %lu bytes of %s stack that a lane is granted",
                  verb(action), end - 1, size,
                  wave->dispatch->kernel->has_dynamic_stack ? "dynamic" : "fixed");
    wave->stack_bytes_filled = (uint32_t)smaller(round_up(end, STACK_FILL_BYTES), size);
    for (unsigned lane = 0; lane < wave->lanes; lane++)
        fill_with_garbage(wave->stacks + lane * size + filled, wave->stack_bytes_filled - filled);
}

static INLINED uint8_t *in_stack(struct wave *wave, const struct access *access, uint64_t lane,
                                 uint32_t offset) {
    uint64_t end = (uint64_t)offset + access->bytes;
    if (end > wave->stack_bytes_filled)
        extend_stacks(wave, access->action, end);
    return wave->stacks + lane * wave->dispatch->stack_bytes + offset;
}

static void check_flat_scratch(const struct wave *wave) {
    if (sgpr_pair(wave, FLAT_SCRATCH) != wave->scratch_address)
        gpu_fault("it reaches the stack through FLAT_SCRATCH, which has not been set up");
}

/* The lanes' stacks are interleaved word by word. So the buffer's address and the scalar offset
 * count the bytes of the whole wave, while the other parts of an address count those of a lane. */
static uint64_t stack_offset_of_buffer(const struct wave *wave, const struct access *access) {
    const uint32_t *words = &wave->sgprs[access->buffer.place];
    uint64_t base = sgpr_pair(wave, access->buffer.place) & low_bits(BUFFER_ADDRESS_BITS);
    uint64_t offset = base + (uint32_t)read_scalar(wave, &access->scalar_offset);
    offset -= wave->scratch_address;
    if ((words[1] & 0xffff0000) != STACK_BUFFER_SWIZZLED || words[2] != STACK_BUFFER_RECORDS ||
        words[3] != STACK_BUFFER_FORMAT || offset > UINT32_MAX || offset % (4 * LANES))
        gpu_fault("its buffer is not the wave's stack, or the stack has not been set up");
    return offset / LANES;
}

/* The part of an address that all lanes share. */
static uint64_t shared_address(const struct wave *wave, const struct access *access) {
    if (access->space == SPACE_BUFFER)
        return stack_offset_of_buffer(wave, access);
    if (access->space == SPACE_SCRATCH)
        check_flat_scratch(wave);
    return read_scalar(wave, &access->scalar_address);
}

static uint64_t lane_number(const struct wave *wave, unsigned place, unsigned words,
                            uint64_t lane) {
    uint64_t high = words > 1 ? wave->vgprs[place + 1][lane] : 0;
    return words ? wave->vgprs[place][lane] | high << 32 : 0;
}

static INLINED uint8_t *locate(struct wave *wave, const struct access *access, uint64_t lane,
                               uint64_t address, const struct region **region) {
    bool is_flat = access->space == SPACE_FLAT;
    if (access->space == SPACE_LDS || (is_flat && address >> 32 == SHARED_APERTURE))
        return in_lds(wave, access, (uint32_t)address);
    if (is_flat && address >> 32 == PRIVATE_APERTURE)
        check_flat_scratch(wave);
    else if (is_flat || access->space == SPACE_GLOBAL)
        return in_global_memory(access, address, access->bytes, region);
    return in_stack(wave, access, lane, (uint32_t)address);
}

static INLINED void load(struct wave *wave, const struct access *access, unsigned place,
                         uint64_t lane, const uint8_t *memory) {
    if (access->bytes >= 4) {
        for (size_t i = 0; i < access->bytes / 4; i++)
            memcpy(&wave->vgprs[place + i][lane], memory + 4 * i, 4);
        return;
    }
    uint64_t value = access->bytes == 1 ? *memory : number_at(memory, 2);
    if (access->is_signed)
        value = (uint64_t)sign_extend(value, 8 * access->bytes);
    uint8_t *target = (uint8_t *)&wave->vgprs[place][lane];
    if (access->is_half)
        memcpy(target + (access->is_high_half ? 2 : 0), &value, 2);
    else
        memcpy(target, &value, 4);
}

static INLINED void store(const struct wave *wave, const struct access *access, unsigned place,
                          uint64_t lane, uint8_t *memory) {
    for (size_t i = 0; i < access->bytes / 4; i++)
        memcpy(memory + 4 * i, &wave->vgprs[place + i][lane], 4);
    if (access->bytes < 4)
        memcpy(memory, (uint8_t *)&wave->vgprs[place][lane] + (access->is_high_half ? 2 : 0),
               access->bytes);
}

static uint64_t combine_floats(const struct access *access, uint64_t old, uint64_t given) {
    bool is_single = access->bytes == 4;
    double a = is_single ? REINTERPRET(f32, u32, old) : REINTERPRET(f64, u64, old);
    double b = is_single ? REINTERPRET(f32, u32, given) : REINTERPRET(f64, u64, given);
    double result = access->action == ATOMIC_ADD   ? a + b
                    : access->action == ATOMIC_MIN ? fmin(a, b)
                                                   : fmax(a, b);
    return is_single ? REINTERPRET(u32, f32, result) : REINTERPRET(u64, f64, result);
}

static uint64_t combine(const struct access *access, uint64_t old, uint64_t given) {
    if (access->is_float)
        return combine_floats(access, old, given);
    unsigned bits = 8 * access->bytes;
    bool is_less =
        access->is_signed ? sign_extend(given, bits) < sign_extend(old, bits) : given < old;
    switch (access->action) {
    case ATOMIC_ADD:
        return old + given;
    case ATOMIC_SUBTRACT:
        return old - given;
    case ATOMIC_MIN:
        return is_less ? given : old;
    case ATOMIC_MAX:
        return is_less ? old : given;
    case ATOMIC_AND:
        return old & given;
    case ATOMIC_OR:
        return old | given;
    case ATOMIC_XOR:
        return old ^ given;
    case ATOMIC_INCREMENT:
        return old >= given ? 0 : old + 1;
    case ATOMIC_DECREMENT:
        return old == 0 || old > given ? given : old - 1;
    default:
        return given;
    }
}

static void update(struct wave *wave, const struct instruction *instruction, uint64_t lane,
                   uint8_t *memory) {
    const struct access *access = instruction->access;
    unsigned words = access->bytes / 4;
    uint64_t old = number_at(memory, access->bytes);
    uint64_t new = combine(access, old, lane_number(wave, access->data[0].place, words, lane));
    if (access->action != ATOMIC_COMPARE_SWAP ||
        old == lane_number(wave, access->data[1].place, words, lane))
        memcpy(memory, &new, access->bytes);
    if (instruction->result.count)
        load(wave, access, instruction->result.place, lane, (uint8_t *)&old);
}

static INLINED void access_lanes(struct wave *wave, const struct instruction *instruction,
                                 const struct access *access) {
    const struct operand *own = &access->vector_address;
    const struct region *region = NULL;
    uint64_t shared = shared_address(wave, instruction->access);
    unsigned result = instruction->result.place;

    FOR_EACH_LANE (lane, lane_mask(wave, EXEC)) {
        uint64_t base = shared + lane_number(wave, own->place, own->count, lane);
        for (unsigned i = 0; i < access->places; i++) {
            uint64_t address = base + (uint64_t)access->offsets[i];
            uint8_t *memory = locate(wave, access, lane, address, &region);
            if (access->action == LOAD)
                load(wave, access, result + i * access->bytes / 4, lane, memory);
            else if (access->action == STORE)
                store(wave, access, access->data[i].place, lane, memory);
            else if (address % access->bytes)
                gpu_fault("its address %#lx is not aligned to %u bytes", address, access->bytes);
            else
                update(wave, instruction, lane, memory);
        }
    }
}

/* Runs a copy of the loop that is compiled for one action and size, if the access has those. */
static INLINED bool access_as(struct wave *wave, const struct instruction *instruction,
                              enum action action, unsigned bytes) {
    const struct access *given = instruction->access;
    if (given->action != action || given->bytes != bytes || given->places != 1)
        return false;
    access_lanes(wave, instruction,
                 &(struct access){.space = given->space,
                                  .action = action,
                                  .bytes = bytes,
                                  .vector_address = given->vector_address,
                                  .places = 1,
                                  .offsets = {given->offsets[0]},
                                  .data = {{.place = given->data[0].place}}});
    return true;
}

void access_execute(struct wave *wave, const struct instruction *instruction) {
    if (lane_mask(wave, EXEC) && !access_as(wave, instruction, LOAD, 4) &&
        !access_as(wave, instruction, STORE, 4) && !access_as(wave, instruction, LOAD, 8) &&
        !access_as(wave, instruction, STORE, 8))
        access_lanes(wave, instruction, instruction->access);
}

/* LLVM widens a scalar load as far as its alignment allows, so only its start must be in a region.
 * The rest is then at worst in the red zone. */
void access_execute_scalar(struct wave *wave, const struct instruction *instruction) {
    const struct access *access = instruction->access;
    uint64_t address = read_scalar(wave, &access->scalar_address) +
                       read_scalar(wave, &access->scalar_offset) + (uint64_t)access->offsets[0];
    const struct region *region = NULL;
    const uint8_t *memory = in_global_memory(access, address & ~UINT64_C(3), 1, &region);
    if (instruction->result.kind == OPERAND_SGPR)
        memcpy(&wave->sgprs[instruction->result.place], memory, access->bytes);
}
