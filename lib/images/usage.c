#include "lib/images/usage.h"

#include "lib/base/map.h"
#include "lib/images/elf_edit.h"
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

static bool read_amdgpu_field(struct arena *arena, struct bytes *rest,
                              struct kernel_usage *kernel) {
    static const struct bytes keys[RESOURCE_COUNT] = {
        [RESOURCE_REGISTERS] = BYTES_LITERAL(".vgpr_count"),
        [RESOURCE_SCALAR_REGISTERS] = BYTES_LITERAL(".sgpr_count"),
        [RESOURCE_SHARED_BYTES] = BYTES_LITERAL(".group_segment_fixed_size"),
        [RESOURCE_SCRATCH_BYTES] = BYTES_LITERAL(".private_segment_fixed_size")};
    enum { MSGPACK_FALSE = 0xc2, MSGPACK_TRUE = 0xc3 };
    struct msgpack_item key, value;
    if (!msgpack_read(rest, &key))
        return false;
    if (bytes_equal(key.text, (struct bytes)BYTES_LITERAL(".uses_dynamic_stack")))
        kernel->has_fixed_stack = rest->size && *rest->data == MSGPACK_FALSE;
    if (!msgpack_read_whole(rest, &value))
        return false;
    if (bytes_equal(key.text, (struct bytes)BYTES_LITERAL(".args")))
        kernel->encoded_arguments =
            (struct bytes){value.encoded.data, (size_t)(rest->data - value.encoded.data)};
    if (bytes_equal(key.text, (struct bytes)BYTES_LITERAL(".name")))
        kernel->name = bytes_to_text(arena, value.text);
    if (bytes_equal(key.text, (struct bytes)BYTES_LITERAL(".agpr_count")))
        kernel->accumulators = msgpack_unsigned(&value);
    if (bytes_equal(key.text, (struct bytes)BYTES_LITERAL(".max_flat_workgroup_size")))
        kernel->most_threads = msgpack_unsigned(&value);
    if (bytes_equal(key.text, (struct bytes)BYTES_LITERAL(".wavefront_size")))
        kernel->wave_size = msgpack_unsigned(&value);
    if (bytes_equal(key.text, (struct bytes)BYTES_LITERAL(".workgroup_processor_mode")))
        kernel->keeps_to_one_compute_unit =
            !msgpack_unsigned(&value) && *value.encoded.data != MSGPACK_TRUE;
    if (bytes_equal(key.text, keys[RESOURCE_SCRATCH_BYTES]))
        kernel->encoded_stack = value.encoded;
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
        VEC_PUSH(arena, arguments, argument);
    }
    return arguments;
}

/* NVIDIA does not document these. The tests compare what we read with what cuobjdump prints.
 * A record of .nv.info is a format, an attribute and a 16-bit value. In the sized format that is
 * the size of what follows, which for our attributes is a symbol's index and a number. */
enum {
    SYMBOL_IS_KERNEL = 0x10,
    FORMAT_SIZED = 4,
    MOST_THREADS = 0x05,
    FRAME = 0x11,
    LEAST_STACK = 0x12,
    REGISTER_COUNT = 0x2f
};

static void read_attributes(struct bytes info, struct kernel_usage *by_symbol, size_t symbols) {
    for (size_t at = 0; at + 4 <= info.size;) {
        const uint8_t *record = info.data + at;
        size_t size = record[0] == FORMAT_SIZED ? load_le(record + 2, 2) : 0;
        at += 4 + size;
        uint64_t symbol = size == 8 && at <= info.size ? load_le(record + 4, 4) : symbols;
        uint64_t amount = symbol < symbols ? load_le(record + 8, 4) : UINT32_MAX;
        if (amount != UINT32_MAX && record[1] == REGISTER_COUNT)
            by_symbol[symbol].amounts[RESOURCE_REGISTERS] = amount;
        if (amount != UINT32_MAX && record[1] == FRAME)
            by_symbol[symbol].frame_bytes = amount;
        if (amount != UINT32_MAX && record[1] == LEAST_STACK) {
            by_symbol[symbol].amounts[RESOURCE_SCRATCH_BYTES] = amount;
            by_symbol[symbol].has_fixed_stack = true;
        }
    }
}

/* A kernel has a section of its own too. Its launch bounds are a record of three numbers there. */
static bool has_launch_bounds(struct bytes info) {
    for (size_t at = 0; at + 4 <= info.size;) {
        const uint8_t *record = info.data + at;
        if (record[0] == FORMAT_SIZED && record[1] == MOST_THREADS)
            return true;
        at += 4 + (record[0] == FORMAT_SIZED ? load_le(record + 2, 2) : 0);
    }
    return false;
}

static struct usage read_cubin(struct arena *arena, struct bytes cubin, bool wants_kernels) {
    struct usage usage = {0};
    struct elf_edit elf;
    if (!elf_edit_open(arena, cubin, &elf))
        return usage;
    struct map sections = {.arena = arena};
    struct bytes section_names = elf_edit_contents(&elf, elf.names_section);
    for (uint32_t i = 0; i < elf.section_count; i++)
        map_at(&sections, bytes_of(elf_string_at(section_names, elf_edit_header(&elf, i).sh_name)),
               i);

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
