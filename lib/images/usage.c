#include "lib/images/usage.h"

#include "lib/images/msgpack.h"

#include <string.h>

void codec_kernel_usage(struct codec *codec, struct kernel_usage *kernel) {
    codec_text(codec, &kernel->name);
    for (size_t i = 0; i < RESOURCE_COUNT; i++)
        codec_u64(codec, &kernel->amounts[i]);
}

void codec_usage(struct codec *codec, struct usage *usage) {
    CODEC_VEC(codec, *usage, codec_kernel_usage);
}

#define IS_KEY(key, name) bytes_equal((key).text, (struct bytes)BYTES_LITERAL(name))

static bool read_amdgpu_field(struct arena *arena, struct bytes *rest,
                              struct kernel_usage *kernel) {
    static const struct bytes keys[RESOURCE_COUNT] = {
        [RESOURCE_REGISTERS] = BYTES_LITERAL(".vgpr_count"),
        [RESOURCE_SCALAR_REGISTERS] = BYTES_LITERAL(".sgpr_count"),
        [RESOURCE_SHARED_BYTES] = BYTES_LITERAL(".group_segment_fixed_size"),
        [RESOURCE_SCRATCH_BYTES] = BYTES_LITERAL(".private_segment_fixed_size")};
    struct msgpack_item key, value;
    if (!msgpack_read(rest, &key))
        return false;
    if (IS_KEY(key, ".uses_dynamic_stack")) {
        kernel->can_have_dynamic_stack = true;
        kernel->has_fixed_stack = rest->size && *rest->data == MSGPACK_FALSE;
    }
    if (!msgpack_read_whole(rest, &value))
        return false;
    if (IS_KEY(key, ".args"))
        kernel->encoded_arguments =
            (struct bytes){value.encoded.data, (size_t)(rest->data - value.encoded.data)};
    if (IS_KEY(key, ".name"))
        kernel->name = bytes_to_text(arena, value.text);
    if (IS_KEY(key, ".agpr_count"))
        kernel->accumulators = msgpack_unsigned(&value);
    if (IS_KEY(key, ".max_flat_workgroup_size"))
        kernel->most_threads = msgpack_unsigned(&value);
    if (IS_KEY(key, ".wavefront_size"))
        kernel->wave_size = msgpack_unsigned(&value);
    if (IS_KEY(key, ".workgroup_processor_mode"))
        kernel->keeps_to_one_compute_unit =
            !msgpack_unsigned(&value) && *value.encoded.data != MSGPACK_TRUE;
    for (size_t i = 0; i < RESOURCE_COUNT; i++)
        if (bytes_equal(key.text, keys[i]))
            kernel->amounts[i] = msgpack_unsigned(&value);
    return true;
}

struct usage usage_of_amdgpu_kernels(struct arena *arena, struct bytes kernels) {
    struct usage usage = {0};
    for (struct msgpack_item map; msgpack_read(&kernels, &map);) {
        struct kernel_usage kernel = {.name = ""};
        for (uint32_t i = 0; i < map.count; i++)
            if (!read_amdgpu_field(arena, &kernels, &kernel))
                return usage;
        kernel.encoded =
            (struct bytes){map.encoded.data, (size_t)(kernels.data - map.encoded.data)};
        VEC_PUSH(arena, usage, kernel);
    }
    return usage;
}

struct usage usage_of_amdgpu_metadata(struct arena *arena, const struct amdgpu_metadata *metadata) {
    VEC_EACH (entry, metadata->entries)
        if (text_equal(entry->key, AMDGPU_KERNELS))
            return usage_of_amdgpu_kernels(arena, buffer_bytes(&entry->contents));
    return (struct usage){0};
}

struct kernel_arguments usage_arguments(struct arena *arena, const struct kernel_usage *kernel) {
    struct kernel_arguments arguments = {0};
    struct bytes rest = kernel->encoded_arguments;
    struct msgpack_item list, map, key, value;
    for (bool is_list = msgpack_read(&rest, &list); is_list && msgpack_read(&rest, &map);) {
        struct kernel_argument argument = {""};
        for (uint32_t i = 0;
             i < map.count && msgpack_read_whole(&rest, &key) && msgpack_read_whole(&rest, &value);
             i++) {
            if (bytes_equal(key.text, bytes_of(".value_kind")))
                argument.kind = bytes_to_text(arena, value.text);
            else if (bytes_equal(key.text, bytes_of(".offset")))
                argument.offset = msgpack_unsigned(&value);
            else if (bytes_equal(key.text, bytes_of(".size")))
                argument.size = msgpack_unsigned(&value);
        }
        argument.encoded = (struct bytes){map.encoded.data, (size_t)(rest.data - map.encoded.data)};
        VEC_PUSH(arena, arguments, argument);
    }
    return arguments;
}

/* A record is a format, an attribute and a 16-bit value. In the sized format, that is the size of
 * what follows. */
bool cubin_next_attribute(struct bytes *info, uint8_t *ret_attribute, struct bytes *ret_value) {
    enum { FORMAT_SIZED = 4, HEADER_SIZE = 4 };
    if (info->size < HEADER_SIZE)
        return false;
    size_t size = info->data[0] == FORMAT_SIZED ? load_le(info->data + 2, 2) : 0;
    *ret_attribute = info->data[1];
    return bytes_range(*info, HEADER_SIZE, size, ret_value) &&
           bytes_range(*info, HEADER_SIZE + size, info->size - HEADER_SIZE - size, info);
}

static void read_attributes(struct bytes info, struct kernel_usage *by_symbol, size_t symbols) {
    struct bytes value;
    for (uint8_t attribute; cubin_next_attribute(&info, &attribute, &value);) {
        uint64_t symbol = value.size == 8 ? load_le(value.data, 4) : symbols;
        uint64_t amount = symbol < symbols ? load_le(value.data + 4, 4) : UINT32_MAX;
        if (amount != UINT32_MAX && attribute == CUBIN_REGISTERS)
            by_symbol[symbol].amounts[RESOURCE_REGISTERS] = amount;
        if (amount != UINT32_MAX && attribute == CUBIN_FRAME)
            by_symbol[symbol].frame_bytes = amount;
        if (amount != UINT32_MAX && attribute == CUBIN_LEAST_STACK) {
            by_symbol[symbol].amounts[RESOURCE_SCRATCH_BYTES] = amount;
            by_symbol[symbol].has_fixed_stack = true;
        }
    }
}

static bool has_launch_bounds(struct bytes info) {
    struct bytes value;
    for (uint8_t attribute; cubin_next_attribute(&info, &attribute, &value);)
        if (attribute == CUBIN_MOST_THREADS && value.size)
            return true;
    return false;
}

static struct usage read_cubin(struct arena *arena, struct bytes cubin, bool wants_kernels) {
    enum { SYMBOL_IS_KERNEL = 0x10 };
    struct usage usage = {0};
    struct elf_edit elf;
    if (!elf_edit_open(arena, cubin, &elf))
        return usage;
    struct map sections = {.arena = arena};
    for (uint32_t i = 0; i < elf.section_count; i++)
        map_at(&sections, bytes_of(elf_edit_name(&elf, i)), i);

    struct bytes symbols = elf_edit_contents(&elf, map_get(&sections, bytes_of(".symtab")));
    struct bytes names = elf_edit_contents(&elf, map_get(&sections, bytes_of(".strtab")));
    size_t count = symbols.size / sizeof(Elf64_Sym);
    struct kernel_usage *by_symbol = ARENA_NEW(arena, struct kernel_usage, count);
    read_attributes(elf_edit_contents(&elf, map_get(&sections, bytes_of(".nv.info"))), by_symbol,
                    count);
    for (size_t i = 0; i < count; i++) {
        Elf64_Sym symbol;
        memcpy(&symbol, symbols.data + i * sizeof symbol, sizeof symbol);
        if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC ||
            (bool)(symbol.st_other & SYMBOL_IS_KERNEL) != wants_kernels)
            continue;
        struct kernel_usage kernel = by_symbol[i];
        kernel.name = elf_string_at(names, symbol.st_name);
        uint32_t shared =
            map_get(&sections, bytes_of(text_format(arena, ".nv.shared.%s", kernel.name)));
        if (shared != MAP_ABSENT)
            kernel.amounts[RESOURCE_SHARED_BYTES] = elf_edit_header(&elf, shared).sh_size;
        uint32_t info =
            map_get(&sections, bytes_of(text_format(arena, ".nv.info.%s", kernel.name)));
        kernel.has_launch_bounds = has_launch_bounds(elf_edit_contents(&elf, info));
        VEC_PUSH(arena, usage, kernel);
    }
    return usage;
}

struct usage usage_of_cubin(struct arena *arena, struct bytes cubin) {
    return read_cubin(arena, cubin, true);
}

struct usage usage_of_cubin_functions(struct arena *arena, struct bytes cubin) {
    return read_cubin(arena, cubin, false);
}
