#include "lib/images/descriptors.h"

#include "lib/images/msgpack.h"
#include "lib/images/usage.h"
#include "lib/targets/amdgpu.h"

#include <string.h>

/* From AMDGPUUsage, "Kernel Descriptor". Each field is in the word at that byte. */
struct field {
    uint8_t at, shift, bits;
};

enum { DESCRIPTOR_BYTES = 64, WORD_BYTES = 4 };

static const struct field stack_size = {4, 0, 32}, accumulator_offset = {44, 0, 6},
                          vector_granules = {48, 0, 6}, scalar_granules = {48, 6, 4},
                          enables_stack = {52, 0, 1}, is_wave32 = {56, 10, 1},
                          has_dynamic_stack = {56, 11, 1};

static uint32_t field_get(const uint8_t *descriptor, struct field field) {
    return (uint32_t)(load_le(descriptor + field.at, WORD_BYTES) >> field.shift &
                      ((UINT64_C(1) << field.bits) - 1));
}

static void field_set(uint8_t *descriptor, struct field field, uint64_t value) {
    uint64_t mask = ((UINT64_C(1) << field.bits) - 1) << field.shift;
    store_le(descriptor + field.at,
             (load_le(descriptor + field.at, WORD_BYTES) & ~mask) | (value << field.shift & mask),
             WORD_BYTES);
}

/* A descriptor has one less than the number of granules. */
static void set_granules(uint8_t *descriptor, struct field field, uint32_t count, uint32_t granule,
                         bool only_raises) {
    uint32_t value = count ? (count - 1) / granule : 0;
    if (!only_raises || value > field_get(descriptor, field))
        field_set(descriptor, field, value);
}

struct settlement settlement_of(struct arena *arena, const char *processor,
                                const struct image_needs *needs) {
    struct settlement settlement = {processor, needs, {.arena = arena}};
    for (uint32_t i = 0; i < needs->kernels.count; i++)
        if (needs->kernels.items[i].calls_out)
            map_at(&settlement.indices, bytes_of(needs->kernels.items[i].name), i);
    return settlement;
}

static const struct kernel_needs *needs_of(const struct settlement *settlement,
                                           const char *kernel) {
    uint32_t index = map_get(&settlement->indices, bytes_of(kernel));
    return index == MAP_ABSENT ? NULL : &settlement->needs->kernels.items[index];
}

/* Code object 4 cannot mark a stack as dynamic, so LLVM adds a guess to the frames that it knows.
 */
static uint64_t settled_stack(const struct kernel_needs *needs, uint64_t guessed,
                              bool can_be_dynamic) {
    if (!needs->has_dynamic_stack)
        return needs->stack_bytes;
    uint64_t bytes =
        (uint64_t)needs->stack_bytes + (can_be_dynamic ? 0 : AMDGPU_MOST_DYNAMIC_STACK_BYTES);
    return bytes > guessed ? bytes : guessed;
}

static uint32_t total_registers(const char *processor, const struct kernel_needs *needs) {
    return amdgpu_total_registers(processor, needs->registers[REGISTERS_VECTOR],
                                  needs->registers[REGISTERS_ACCUMULATOR]);
}

static void write_descriptor(const char *processor, const struct kernel_needs *needs,
                             bool can_be_dynamic, uint8_t *descriptor) {
    enum { ACCUMULATOR_GRANULE = 4 };
    uint64_t stack = settled_stack(needs, field_get(descriptor, stack_size), can_be_dynamic);
    field_set(descriptor, stack_size, stack);
    field_set(descriptor, has_dynamic_stack, needs->has_dynamic_stack && can_be_dynamic);
    field_set(descriptor, enables_stack, stack || needs->has_dynamic_stack);
    if (!amdgpu_is_known(processor))
        return; /* its kernels have all their callees in their own units */
    struct amdgpu_counting counting =
        amdgpu_counting_of(processor, field_get(descriptor, is_wave32) ? 32 : 64);
    set_granules(descriptor, vector_granules, total_registers(processor, needs),
                 counting.vector_granule, needs->limits_waves);
    if (counting.has_accumulator_offset)
        set_granules(descriptor, accumulator_offset, needs->registers[REGISTERS_VECTOR],
                     ACCUMULATOR_GRANULE, false);
    if (counting.scalar_granule && !counting.has_fixed_scalars)
        set_granules(descriptor, scalar_granules,
                     needs->registers[REGISTERS_SCALAR] + counting.reserved_scalars,
                     counting.scalar_granule, needs->limits_waves);
}

static bool can_have_dynamic_stacks(const struct elf_edit *object) {
    enum { CODE_OBJECT_5 = 3 };
    return object->file.data[EI_ABIVERSION] >= CODE_OBJECT_5;
}

void settlement_write_descriptors(const struct settlement *settlement, struct elf_edit *object) {
    struct elf_variables descriptors = elf_edit_variables(object, ".kd");
    VEC_EACH (descriptor, descriptors)
        if (needs_of(settlement, descriptor->stem) && descriptor->size >= DESCRIPTOR_BYTES)
            write_descriptor(settlement->processor, needs_of(settlement, descriptor->stem),
                             can_have_dynamic_stacks(object), descriptor->data);
}

const char *settlement_find_unwritten(struct arena *arena, const struct settlement *settlement,
                                      struct bytes image) {
    AUTO_ARENA struct arena scratch = {0};
    struct map written = {.arena = arena};
    struct elf_edit elf;
    struct elf_variables descriptors = {0};
    if (settlement->indices.count && elf_edit_open(&scratch, image, &elf))
        descriptors = elf_edit_variables(&elf, ".kd");
    VEC_EACH (descriptor, descriptors) {
        const struct kernel_needs *needs = needs_of(settlement, descriptor->stem);
        uint8_t expected[DESCRIPTOR_BYTES];
        if (!needs || descriptor->size < sizeof expected)
            continue;
        memcpy(expected, descriptor->data, sizeof expected);
        write_descriptor(settlement->processor, needs, can_have_dynamic_stacks(&elf), expected);
        if (memcmp(expected, descriptor->data, sizeof expected) == 0)
            map_add(&written, bytes_of(needs->name));
    }
    VEC_EACH (kernel, settlement->needs->kernels)
        if (kernel->calls_out && !map_has(&written, bytes_of(kernel->name)))
            return kernel->name;
    return NULL;
}

static bool is_unread(const struct kernel_needs *needs, const char *kind) {
    static const struct optional_argument hidden[] = OPTIONAL_HIDDEN_ARGUMENTS;
    for (size_t i = 0; i < COUNT_OF(hidden); i++)
        if (text_equal(kind, hidden[i].kind))
            return !(needs->hidden_arguments >> i & 1);
    return false;
}

/* In code object 4, the runtime finds a hidden argument by counting those before it. */
static void write_arguments(struct buffer *out, const struct kernel_usage *kernel,
                            const struct kernel_needs *needs) {
    AUTO_ARENA struct arena scratch = {0};
    struct kernel_arguments arguments = usage_arguments(&scratch, kernel);
    struct buffer kept = {.arena = &scratch};
    uint32_t count = 0;
    VEC_EACH (argument, arguments) {
        bool is_kept = !is_unread(needs, argument->kind);
        count += is_kept || !kernel->can_have_dynamic_stack;
        if (is_kept) {
            buffer_append(&kept, argument->encoded);
        } else if (!kernel->can_have_dynamic_stack) {
            msgpack_write_header(&kept, MSGPACK_MAP, 3);
            msgpack_write_string(&kept, ".offset");
            msgpack_write_u32(&kept, (uint32_t)argument->offset);
            msgpack_write_string(&kept, ".size");
            msgpack_write_u32(&kept, (uint32_t)argument->size);
            msgpack_write_string(&kept, ".value_kind");
            msgpack_write_string(&kept, "hidden_none");
        }
    }
    msgpack_write_header(out, MSGPACK_ARRAY, count);
    buffer_append(out, buffer_bytes(&kept));
}

/* Returns false if the value stays as it is. */
static bool write_value(struct buffer *out, const char *processor,
                        const struct kernel_usage *kernel, const struct kernel_needs *needs,
                        struct bytes key) {
    bool is_known = amdgpu_is_known(processor);
    struct amdgpu_counting counting =
        is_known ? amdgpu_counting_of(processor, (uint32_t)kernel->wave_size)
                 : (struct amdgpu_counting){0};
    if (bytes_equal(key, bytes_of(".args")))
        write_arguments(out, kernel, needs);
    else if (bytes_equal(key, bytes_of(".uses_dynamic_stack")))
        buffer_append_le(out, needs->has_dynamic_stack ? MSGPACK_TRUE : MSGPACK_FALSE, 1);
    else if (bytes_equal(key, bytes_of(".private_segment_fixed_size")))
        msgpack_write_u32(out,
                          (uint32_t)settled_stack(needs, kernel->amounts[RESOURCE_SCRATCH_BYTES],
                                                  kernel->can_have_dynamic_stack));
    else if (is_known && bytes_equal(key, bytes_of(".vgpr_count")))
        msgpack_write_u32(out, total_registers(processor, needs));
    else if (is_known && bytes_equal(key, bytes_of(".agpr_count")))
        msgpack_write_u32(out, needs->registers[REGISTERS_ACCUMULATOR]);
    else if (is_known && !counting.has_fixed_scalars && bytes_equal(key, bytes_of(".sgpr_count")))
        msgpack_write_u32(out, needs->registers[REGISTERS_SCALAR] + counting.reserved_scalars);
    else
        return false;
    return true;
}

static void write_kernel(struct buffer *out, const char *processor,
                         const struct kernel_usage *kernel, const struct kernel_needs *needs) {
    struct bytes rest = kernel->encoded;
    struct msgpack_item map, key, value;
    if (msgpack_read(&rest, &map))
        buffer_append(out, map.encoded);
    while (msgpack_read(&rest, &key) && msgpack_read_whole(&rest, &value)) {
        buffer_append(out, key.encoded);
        if (!write_value(out, processor, kernel, needs, key.text))
            buffer_append(
                out, (struct bytes){value.encoded.data, (size_t)(rest.data - value.encoded.data)});
    }
}

static void write_kernels(const struct settlement *settlement, struct buffer *contents) {
    struct bytes old = buffer_bytes(contents);
    struct buffer out = {.arena = contents->arena};
    struct usage kernels = usage_of_amdgpu_kernels(contents->arena, old);
    const uint8_t *copied = old.data;
    VEC_EACH (kernel, kernels) {
        if (!needs_of(settlement, kernel->name))
            continue;
        buffer_append(&out, (struct bytes){copied, (size_t)(kernel->encoded.data - copied)});
        write_kernel(&out, settlement->processor, kernel, needs_of(settlement, kernel->name));
        copied = kernel->encoded.data + kernel->encoded.size;
    }
    buffer_append(&out, (struct bytes){copied, old.size - (size_t)(copied - old.data)});
    *contents = out;
}

void settlement_write_metadata(const struct settlement *settlement,
                               struct amdgpu_metadata *metadata) {
    VEC_EACH (entry, metadata->entries)
        if (text_equal(entry->key, AMDGPU_KERNELS) && entry->count)
            write_kernels(settlement, &entry->contents);
}
