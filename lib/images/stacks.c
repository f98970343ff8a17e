#include "lib/images/stacks.h"

#include "lib/images/msgpack.h"
#include "lib/images/usage.h"

void stacks_raise_in_descriptors(struct elf_edit *object, const struct map *sizes) {
    /* AMDGPUUsage, "Kernel Descriptor": PRIVATE_SEGMENT_FIXED_SIZE. */
    enum { SIZE_AT = 4, SIZE_BYTES = 4 };
    struct elf_variables descriptors = elf_edit_variables(object, ".kd");
    VEC_EACH (descriptor, descriptors) {
        uint32_t size = map_get(sizes, bytes_of(descriptor->stem));
        if (size != MAP_ABSENT && descriptor->size >= SIZE_AT + SIZE_BYTES &&
            size > load_le(descriptor->data + SIZE_AT, SIZE_BYTES))
            store_le(descriptor->data + SIZE_AT, size, SIZE_BYTES);
    }
}

static void raise_in_kernels(struct buffer *contents, const struct map *sizes) {
    struct bytes old = buffer_bytes(contents);
    struct buffer raised = {.arena = contents->arena};
    struct usage kernels = usage_of_amdgpu_kernels(contents->arena, old);
    const uint8_t *copied = old.data;
    VEC_EACH (kernel, kernels) {
        uint32_t size = map_get(sizes, bytes_of(kernel->name));
        if (size == MAP_ABSENT || !kernel->encoded_stack.size ||
            size <= kernel->amounts[RESOURCE_SCRATCH_BYTES])
            continue;
        buffer_append(&raised,
                      (struct bytes){copied, (size_t)(kernel->encoded_stack.data - copied)});
        msgpack_write_u32(&raised, size);
        copied = kernel->encoded_stack.data + kernel->encoded_stack.size;
    }
    buffer_append(&raised, (struct bytes){copied, old.size - (size_t)(copied - old.data)});
    *contents = raised;
}

void stacks_raise_in_metadata(struct amdgpu_metadata *metadata, const struct map *sizes) {
    VEC_EACH (entry, metadata->entries)
        if (text_equal(entry->key, AMDGPU_KERNELS) && entry->count)
            raise_in_kernels(&entry->contents, sizes);
}
