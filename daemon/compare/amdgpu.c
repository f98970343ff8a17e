/* Reads an AMDGPU image's code. It needs no disassembler, because the linker changes code in only
 * one place. A function finds a callee or a variable by adding a distance to its own address:
 *
 *     s_getpc_b64 s[4:5]
 *     s_add_u32   s4, s4, LOW      or, from gfx1250:  s_add_nc_u64 s[4:5], s[4:5], DISTANCE
 *     s_addc_u32  s5, s5, HIGH
 *
 * We blank those literals, and note what they point to. A sequence that we fail to recognise keeps
 * its literals, and so shows as a difference whenever its target has moved. */
#include "daemon/compare/elf_image.h"
#include "lib/base/map.h"
#include "lib/base/text.h"
#include "lib/images/msgpack.h"

#include <stdlib.h>
#include <string.h>

enum { WORD = 4 };

/* A function or a variable. */
struct extent {
    uint64_t address;
    const struct elf_symbol *symbol;
    uint32_t function;
};

struct reader {
    const struct elf_image *elf;
    struct image *image;
    VEC(struct extent) extents;         /* by address */
    struct elf_relocations relocations; /* by address */
    Elf64_Shdr got;
    Elf64_Shdr text;
};

/* Where the two halves of a distance are, in a function. */
struct distance {
    size_t low_at;
    size_t high_at;
};

static uint32_t word_at(struct bytes code, size_t at) {
    return at + WORD <= code.size ? (uint32_t)load_le(code.data + at, WORD) : 0;
}

/* The opcode is 0x1c in gfx8 and gfx9, 0x47 from gfx11, and otherwise 0x1f. */
static bool is_getpc(uint32_t word) {
    uint32_t without_register = word & ~(0x7fU << 16);
    return without_register == 0xbe801c00 || without_register == 0xbe801f00 ||
           without_register == 0xbe804700;
}

/* Returns the place of the literal of `instruction`, if that comes at or soon after `at`; else 0.
 * gfx12 puts waits and a sign extension between the steps. */
static size_t literal_of(struct bytes code, size_t at, uint32_t instruction, size_t size) {
    enum { MOST_BETWEEN = 4 };
    for (size_t i = 0; i <= MOST_BETWEEN && at + WORD + size <= code.size; i++, at += WORD)
        if (word_at(code, at) == instruction)
            return at + WORD;
    return 0;
}

static bool find_distance(struct bytes code, size_t at, struct distance *ret_distance) {
    /* Each without its register, which is both the destination and the first source. */
    static const uint32_t add = 0x8000ff00, add_carry = 0x8200ff00, add_64 = 0xa980fe00;
    if (!is_getpc(word_at(code, at)))
        return false;
    uint32_t number = word_at(code, at) >> 16 & 0x7f;
    uint32_t low = number * 0x10001, high = (number + 1) * 0x10001;
    size_t low_at = literal_of(code, at + WORD, add | low, WORD), high_at = 0;
    if (low_at)
        high_at = literal_of(code, low_at + WORD, add_carry | high, WORD);
    else if ((low_at = literal_of(code, at + WORD, add_64 | low, 2 * WORD)))
        high_at = low_at + WORD;
    *ret_distance = (struct distance){low_at, high_at};
    return high_at;
}

static int compare_extents(const void *a, const void *b) {
    const struct extent *first = a, *second = b;
    if (first->address != second->address)
        return first->address < second->address ? -1 : 1;
    /* Of several names for one thing, the one that sorts first is kept: a public one if any. */
    int order = elf_symbol_is_public(second->symbol) - elf_symbol_is_public(first->symbol);
    return order ? order : strcmp(first->symbol->name, second->symbol->name);
}

static const struct extent *extent_at(const struct reader *reader, uint64_t address) {
    size_t after = 0;
    for (size_t end = reader->extents.count; after < end;) {
        size_t middle = after + (end - after) / 2;
        if (reader->extents.items[middle].address <= address)
            after = middle + 1;
        else
            end = middle;
    }
    const struct extent *extent = after ? &reader->extents.items[after - 1] : NULL;
    return extent && address - extent->address < extent->symbol->entry.st_size ? extent : NULL;
}

static bool section_holds(Elf64_Shdr section, uint64_t address) {
    return address - section.sh_addr < section.sh_size;
}

static void refer_to_address(const struct reader *reader, struct function *function,
                             uint64_t address) {
    const struct extent *extent = extent_at(reader, address);
    if (!extent) {
        function->is_partial |= section_holds(reader->text, address);
        function_refer_to_symbol(function, NULL, 0);
    } else if (extent->function != NO_FUNCTION) {
        function_refer_to_function(function, extent->function, address - extent->address);
    } else {
        function_refer_to_symbol(function, extent->symbol, address - extent->address);
    }
}

static int compare_slot(const void *address, const void *relocation) {
    uint64_t wanted = *(const uint64_t *)address;
    uint64_t offset = ((const struct elf_relocation *)relocation)->offset;
    return (wanted > offset) - (wanted < offset);
}

/* A slot of the global offset table stands for whatever the loader will put there. */
static void refer_through_slot(const struct reader *reader, struct function *function,
                               uint64_t address) {
    const struct elf_symbols *symbols = &reader->elf->loader_symbols;
    const struct elf_relocation *relocation =
        reader->relocations.count
            ? bsearch(&address, reader->relocations.items, reader->relocations.count,
                      sizeof *relocation, compare_slot)
            : NULL;
    if (!relocation || relocation->symbol >= symbols->count) {
        function_refer_to_symbol(function, NULL, 0);
        return;
    }
    const struct elf_symbol *symbol = &symbols->items[relocation->symbol];
    if (relocation->symbol && symbol->entry.st_shndx == SHN_UNDEF)
        function_refer_to_symbol(function, symbol, relocation->addend);
    else
        refer_to_address(reader, function, symbol->entry.st_value + relocation->addend);
}

static void read_function(const struct reader *reader, uint64_t address, struct bytes code,
                          struct function *function) {
    buffer_append_le(&function->form, code.size, 8);
    size_t code_at = function->form.size;
    buffer_append(&function->form, code);
    struct distance distance;
    for (size_t at = 0; at < code.size; at += WORD) {
        if (!find_distance(code, at, &distance))
            continue;
        store_le(function->form.data + code_at + distance.low_at, 0, WORD);
        store_le(function->form.data + code_at + distance.high_at, 0, WORD);
        uint64_t target = address + at + WORD + word_at(code, distance.low_at) +
                          ((uint64_t)word_at(code, distance.high_at) << 32);
        if (section_holds(reader->got, target))
            refer_through_slot(reader, function, target);
        else
            refer_to_address(reader, function, target);
    }
}

static void find_extents(struct reader *reader) {
    const struct elf_image *elf = reader->elf;
    VEC(struct extent) all = {0};
    VEC_EACH (symbol, elf->symbols)
        if (symbol->entry.st_size && symbol->entry.st_shndx != SHN_UNDEF &&
            symbol->entry.st_shndx < SHN_LORESERVE)
            VEC_PUSH(elf->arena, all, (struct extent){symbol->entry.st_value, symbol, NO_FUNCTION});
    VEC_SORT(all, compare_extents);
    VEC_EACH (extent, all) {
        if (extent > all.items && extent->address == extent[-1].address)
            continue;
        if (ELF64_ST_TYPE(extent->symbol->entry.st_info) == STT_FUNC) {
            extent->function = (uint32_t)reader->image->functions.count;
            VEC_PUSH(elf->arena, reader->image->functions,
                     (struct function){extent->symbol->name, {.arena = elf->arena}});
        }
        VEC_PUSH(elf->arena, reader->extents, *extent);
    }
}

/* A symbol's size leaves out the padding that follows its function. */
static void read_functions(const struct reader *reader) {
    const struct elf_edit *file = &reader->elf->file;
    size_t total = 0;
    VEC_EACH (extent, reader->extents) {
        if (extent->function == NO_FUNCTION)
            continue;
        struct function *function = &reader->image->functions.items[extent->function];
        const Elf64_Sym *entry = &extent->symbol->entry;
        struct bytes code;
        if (entry->st_shndx < file->section_count &&
            bytes_range(elf_edit_contents(file, entry->st_shndx),
                        entry->st_value - elf_edit_header(file, entry->st_shndx).sh_addr,
                        entry->st_size, &code) &&
            (total += code.size) <= file->file.size)
            read_function(reader, extent->address, code, function);
        else
            function->is_partial = true;
    }
}

static bool read_metadata(struct arena *arena, struct bytes rest, struct usage *kernels) {
    struct msgpack_item map, key, value;
    if (!msgpack_read(&rest, &map) || map.type != MSGPACK_MAP)
        return false;
    for (uint32_t i = 0; i < map.count; i++) {
        if (!msgpack_read(&rest, &key))
            return false;
        struct bytes before = rest;
        if (!msgpack_read_whole(&rest, &value))
            return false;
        if (!bytes_equal(key.text, bytes_of("amdhsa.kernels")))
            continue;
        struct usage listed = usage_of_amdgpu_kernels(
            arena, (struct bytes){before.data + value.encoded.size,
                                  before.size - rest.size - value.encoded.size});
        if (listed.count != value.count)
            return false;
        VEC_EACH (kernel, listed)
            VEC_PUSH(arena, *kernels, *kernel);
    }
    return true;
}

/* The stock wrapper's image has a note from each partition. */
static bool read_notes(struct arena *arena, struct bytes notes, struct usage *kernels) {
    enum { NT_AMDGPU_METADATA = 32, PADDING = 3 };
    Elf64_Nhdr header;
    for (uint64_t at = 0; at + sizeof header <= notes.size;) {
        memcpy(&header, notes.data + at, sizeof header);
        at += sizeof header + (((uint64_t)header.n_namesz + PADDING) & ~(uint64_t)PADDING);
        struct bytes document;
        if (!bytes_range(notes, at, header.n_descsz, &document) ||
            (header.n_type == NT_AMDGPU_METADATA && !read_metadata(arena, document, kernels)))
            return false;
        at += (document.size + PADDING) & ~(uint64_t)PADDING;
    }
    return true;
}

/* The loader needs both a kernel's metadata and its descriptor, NAME.kd. */
static void add_kernels(const struct reader *reader, struct usage kernels) {
    const struct elf_image *elf = reader->elf;
    struct map defined = {.arena = elf->arena};
    VEC_EACH (symbol, elf->loader_symbols)
        if (symbol->entry.st_shndx != SHN_UNDEF)
            map_at(&defined, bytes_of(symbol->name),
                   (uint32_t)(symbol - elf->loader_symbols.items));
    VEC_EACH (usage, kernels) {
        if (map_get(&defined, bytes_of(text_format(elf->arena, "%s.kd", usage->name))) ==
            MAP_ABSENT)
            continue;
        uint32_t index = map_get(&defined, bytes_of(usage->name));
        const struct extent *extent =
            index == MAP_ABSENT
                ? NULL
                : extent_at(reader, elf->loader_symbols.items[index].entry.st_value);
        VEC_PUSH(elf->arena, reader->image->kernels,
                 (struct kernel){*usage, extent ? extent->function : NO_FUNCTION});
    }
}

bool amdgpu_read_code(const struct elf_image *elf, struct image *image) {
    struct reader reader = {elf, image};
    struct usage kernels = {0};
    for (size_t i = 0; i < elf->file.section_count; i++) {
        Elf64_Shdr header = elf_edit_header(&elf->file, i);
        if (header.sh_type == SHT_NOTE &&
            !read_notes(elf->arena, elf_edit_contents(&elf->file, i), &kernels))
            return false;
        if (header.sh_flags & SHF_ALLOC)
            elf_image_add_relocations(elf, i, &reader.relocations);
        if (text_equal(elf_image_section_name(elf, i), ".got"))
            reader.got = header;
        if (text_equal(elf_image_section_name(elf, i), ".text"))
            reader.text = header;
    }
    VEC_SORT(reader.relocations, elf_relocation_compare);
    find_extents(&reader);
    read_functions(&reader);
    add_kernels(&reader, kernels);
    return true;
}
