#include "daemon/cli/compare/cubin_info.h"

#include <string.h>

enum { SHT_CUDA_INFO = 0x70000000, SHT_CUDA_CALLGRAPH = 0x70000001 };

struct reader {
    const struct elf_image *elf;
    const uint32_t *part_of_symbol;
    struct image *image;
    struct launch **launch_of_part;
    struct launch **launch_of_section;
};

static struct part *function_of(const struct reader *reader, uint64_t symbol) {
    uint32_t index = symbol < reader->elf->symbols.count ? reader->part_of_symbol[symbol] : NO_PART;
    return index != NO_PART && reader->image->parts.items[index].is_function
               ? &reader->image->parts.items[index]
               : NULL;
}

static void read_amount(const struct reader *reader, uint8_t attribute, const uint8_t *value) {
    struct part *function = function_of(reader, load_le(value, 4));
    if (!function)
        return;
    struct launch *launch = reader->launch_of_part[function - reader->image->parts.items];
    uint64_t amount = load_le(value + 4, 4);
    bool is_known = amount != UINT32_MAX;
    if (attribute == CUBIN_REGISTERS && is_known)
        function->behaviour.registers[FILE_VECTOR] = amount;
    if (attribute == CUBIN_FRAME && is_known)
        function->behaviour.frame_bytes = amount;
    if (attribute == CUBIN_LEAST_STACK && launch) {
        launch->has_fixed_stack = is_known;
        launch->has_dynamic_stack = !is_known;
    }
}

/* `launch` is that of the kernel which the section is about, or NULL. */
static void read_attributes(const struct reader *reader, struct bytes info, struct launch *launch) {
    struct bytes value;
    for (uint8_t attribute; cubin_next_attribute(&info, &attribute, &value);) {
        if (value.size == 8)
            read_amount(reader, attribute, value.data);
        if (value.size == 12 && launch &&
            (attribute == CUBIN_MOST_THREADS || attribute == CUBIN_REQUIRED_THREADS))
            launch->declared_threads =
                load_le(value.data, 4) * load_le(value.data + 4, 4) * load_le(value.data + 8, 4);
    }
}

/* It is several lists of pairs, each after a pair of 0 and the list's negated number. The first of
 * a pair is a function's symbol. The second is its callee's, or a prototype's place among the
 * symbols' names. */
static void read_call_graph(const struct reader *reader, struct bytes graph, struct bytes names) {
    enum { CALLS = 1, ADDRESSES_TAKEN = 2, POINTER_CALLS = 3, LONGEST_PROTOTYPE = 1024 };
    struct arena *arena = reader->elf->arena;
    uint32_t list = 0;
    for (size_t at = 0; at + 8 <= graph.size; at += 8) {
        uint64_t first = load_le(graph.data + at, 4), second = load_le(graph.data + at + 4, 4);
        struct part *function = function_of(reader, first), *callee = function_of(reader, second);
        if (!first)
            list = -(uint32_t)second;
        if (!function)
            continue;
        if (list == CALLS && callee)
            VEC_PUSH(arena, function->behaviour.callees,
                     (uint32_t)(callee - reader->image->parts.items));
        if ((list != ADDRESSES_TAKEN && list != POINTER_CALLS) || second >= names.size)
            continue;
        size_t room = names.size - second;
        if (!memchr(names.data + second, 0, room < LONGEST_PROTOTYPE ? room : LONGEST_PROTOTYPE))
            continue;
        const char *prototype = (const char *)names.data + second;
        if (list == ADDRESSES_TAKEN)
            function->behaviour.prototype = prototype;
        else
            WORDS_ADD(arena, function->behaviour.pointer_calls, prototype);
    }
}

/* Each quarter of a multiprocessor has 16,384 registers, and gives a warp a multiple of 256. */
static uint64_t fitting_threads(uint64_t registers) {
    enum { WARP = 32, GRANULE = 8, QUARTERS = 4, PER_QUARTER = 16384, MOST_THREADS = 1024 };
    uint64_t per_warp = (registers ? (registers + GRANULE - 1) / GRANULE : 1) * GRANULE * WARP;
    uint64_t threads = PER_QUARTER / per_warp * QUARTERS * WARP;
    return threads < MOST_THREADS ? threads : MOST_THREADS;
}

static void start_launches(const struct reader *reader) {
    VEC_EACH (kernel, reader->image->kernels) {
        const uint64_t *amounts = kernel->usage.amounts;
        kernel->launch =
            (struct launch){.registers = {[FILE_VECTOR] = amounts[RESOURCE_REGISTERS]},
                            .fitting_threads = fitting_threads(amounts[RESOURCE_REGISTERS]),
                            .shared_bytes = amounts[RESOURCE_SHARED_BYTES],
                            .stack_bytes = amounts[RESOURCE_SCRATCH_BYTES]};
        if (kernel->function != NO_PART)
            reader->launch_of_part[kernel->function] = &kernel->launch;
    }
    for (size_t i = 0; i < reader->elf->symbols.count; i++)
        if (function_of(reader, i))
            reader->launch_of_section[reader->elf->symbols.items[i].entry.st_shndx] =
                reader->launch_of_part[reader->part_of_symbol[i]];
}

void cubin_read_info(const struct elf_image *elf, const uint32_t *part_of_symbol,
                     struct image *image) {
    const struct elf_edit *file = &elf->file;
    struct reader reader = {elf, part_of_symbol, image,
                            ARENA_NEW(elf->arena, struct launch *, image->parts.count),
                            ARENA_NEW(elf->arena, struct launch *, file->section_count)};
    start_launches(&reader);
    for (size_t i = 0; i < file->section_count; i++) {
        Elf64_Shdr header = elf_edit_header(file, i);
        if (header.sh_type == SHT_CUDA_INFO)
            read_attributes(&reader, elf_edit_contents(file, i),
                            header.sh_info < file->section_count
                                ? reader.launch_of_section[header.sh_info]
                                : NULL);
        if (header.sh_type == SHT_CUDA_CALLGRAPH && header.sh_link < file->section_count)
            read_call_graph(&reader, elf_edit_contents(file, i),
                            elf_edit_contents(file, elf_edit_header(file, header.sh_link).sh_link));
    }
}
