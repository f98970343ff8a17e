#include "daemon/cli/compare/output.h"

#include "lib/images/elf_edit.h"
#include "lib/inputs/bundle_entries.h"
#include "lib/inputs/container.h"

#include <string.h>
#include <zstd.h>

struct search {
    struct arena *arena;
    struct packed_images images;
    uint64_t allowance; /* the bytes that may still be copied or decompressed */
};

static const char *const too_large = "its images overlap, or claim an impossible size";

static bool spend(struct search *search, uint64_t size) {
    if (size > search->allowance)
        return false;
    search->allowance -= size;
    return true;
}

static void skip(struct bytes *rest, uint64_t size) {
    bytes_range(*rest, size, rest->size - size, rest);
}

static const char *add_image(struct search *search, struct packed_image image) {
    if (!spend(search, image.bytes.size))
        return too_large;
    image.bytes = bytes_copy(search->arena, image.bytes);
    VEC_PUSH(search->arena, search->images, image);
    return NULL;
}

static const char *decompress(struct search *search, struct arena *arena, struct bytes packed,
                              uint64_t size, struct bytes *ret_unpacked) {
    uint8_t *unpacked = size && spend(search, size) ? arena_try_alloc(arena, size) : NULL;
    if (!unpacked)
        return too_large;
    if (ZSTD_decompress(unpacked, size, packed.data, packed.size) != size)
        return "a compressed image is damaged";
    *ret_unpacked = (struct bytes){unpacked, size};
    return NULL;
}

/* Each of the readers below takes what starts `rest`, and moves past it. */

static const char *read_container(struct search *search, struct bytes *rest) {
    struct container container;
    const char *fault = container_read(rest, &container);
    if (fault)
        return text_format(search->arena, "an OpenMP container is damaged: %s", fault);
    return add_image(
        search, (struct packed_image){"OpenMP", text_clone(search->arena, container.triple),
                                      text_clone(search->arena, container.arch), container.image});
}

static const char *add_bundle_entry(struct search *search, const char *id, struct bytes image) {
    char *kind = text_clone(search->arena, id);
    char *triple = strchr(kind, '-') ? strchr(kind, '-') + 1 : kind, *gap = strstr(triple, "--");
    if (text_starts_with(kind, "host-"))
        return NULL;
    if (gap)
        *gap = 0;
    return add_image(search, (struct packed_image){"HIP", triple, gap ? gap + 2 : "", image});
}

/* lib/images/bundle.h has the formats of this and the next. */
static const char *read_bundle(struct search *search, struct bytes *rest) {
    struct bundle_entries entries = {0};
    size_t size = bundle_entries_read(search->arena, *rest, &entries);
    const char *fault = size ? NULL : "a HIP bundle is cut short or damaged";
    for (size_t i = 0; !fault && i < entries.count; i++)
        fault = add_bundle_entry(search, entries.items[i].id, entries.items[i].contents);
    skip(rest, size);
    return fault;
}

static const char *read_compressed_bundle(struct search *search, struct bytes *rest) {
    enum { METHOD_ZSTD = 1, SIZES_AT = 8 };
    size_t width = rest->data[4] < 3 ? 4 : 8, header_size = SIZES_AT + 2 * width + 8;
    uint64_t total = rest->size < header_size ? 0 : load_le(rest->data + SIZES_AT, width);
    struct bytes packed, bundle;
    if (total < header_size || !bytes_range(*rest, header_size, total - header_size, &packed))
        return "a compressed HIP bundle is cut short";
    if (load_le(rest->data + 6, 2) != METHOD_ZSTD)
        return "a HIP bundle is compressed, but not with zstd";
    AUTO_ARENA struct arena scratch = {0};
    const char *fault = decompress(search, &scratch, packed,
                                   load_le(rest->data + SIZES_AT + width, width), &bundle);
    skip(rest, total);
    return fault ? fault : read_bundle(search, &bundle);
}

static const char *const damaged_fat_binary = "a CUDA fat binary is cut short or damaged";

/* NVIDIA does not document these fields. They are where CUDA 13's fatbinary puts them. */
static const char *read_cuda_entry(struct search *search, struct bytes *rest) {
    enum { HEADER_SIZE_AT = 4, SIZE_AT = 8, PACKED_SIZE_AT = 16, ARCH_AT = 28, FLAGS_AT = 40 };
    enum { UNPACKED_SIZE_AT = 56, LEAST_HEADER = 64, IS_64_BIT = 0x1, IS_ZSTD = 0x8000 };
    const uint8_t *header = rest->data;
    uint64_t header_size = rest->size < LEAST_HEADER ? 0 : load_le(header + HEADER_SIZE_AT, 4);
    struct bytes image;
    if (header_size < LEAST_HEADER ||
        !bytes_range(*rest, header_size, load_le(header + SIZE_AT, 8), &image))
        return damaged_fat_binary;
    skip(rest, header_size + image.size);

    AUTO_ARENA struct arena scratch = {0};
    uint64_t flags = load_le(header + FLAGS_AT, 8);
    if (flags & IS_ZSTD) {
        if (!bytes_range(image, 0, load_le(header + PACKED_SIZE_AT, 4), &image))
            return damaged_fat_binary;
        const char *fault =
            decompress(search, &scratch, image, load_le(header + UNPACKED_SIZE_AT, 8), &image);
        if (fault)
            return fault;
    }
    const char *arch = text_format(search->arena, "sm_%u", (unsigned)load_le(header + ARCH_AT, 4));
    const char *triple = flags & IS_64_BIT ? "nvptx64-nvidia-cuda" : "nvptx-nvidia-cuda";
    return add_image(search, (struct packed_image){"CUDA", triple, arch, image});
}

static const char *read_cuda(struct search *search, struct bytes *rest) {
    enum { SIZE_AT = 8, HEADER_SIZE = 16 };
    struct bytes entries;
    if (rest->size < HEADER_SIZE ||
        !bytes_range(*rest, HEADER_SIZE, load_le(rest->data + SIZE_AT, 8), &entries))
        return damaged_fat_binary;
    skip(rest, HEADER_SIZE + entries.size);
    const char *fault = NULL;
    while (!fault && entries.size)
        fault = read_cuda_entry(search, &entries);
    return fault;
}

/* A short magic number is followed by its version, so that other data does not pass for it. */
static const struct format {
    struct bytes signature;
    const char *(*read)(struct search *search, struct bytes *rest);
} formats[] = {
    {BYTES_LITERAL(CONTAINER_MAGIC "\1\0\0\0"), read_container},
    {BYTES_LITERAL(BUNDLE_MAGIC), read_bundle},
    {BYTES_LITERAL("CCOB\2\0"), read_compressed_bundle},
    {BYTES_LITERAL("CCOB\3\0"), read_compressed_bundle},
    {BYTES_LITERAL("\x50\xed\x55\xba\1\0\x10\0"), read_cuda},
};

static const struct format *format_at(struct bytes rest) {
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        struct bytes signature = formats[i].signature;
        if (rest.size >= signature.size && rest.data[0] == signature.data[0] &&
            memcmp(rest.data, signature.data, signature.size) == 0)
            return &formats[i];
    }
    return NULL;
}

/* A section has one fat binary from each object that had one, with padding between them. */
static const char *search_bytes(struct search *search, struct bytes rest) {
    const char *fault = NULL;
    while (!fault && rest.size) {
        const struct format *found = format_at(rest);
        if (found)
            fault = found->read(search, &rest);
        else
            skip(&rest, 1);
    }
    return fault;
}

static const char *search_sections(struct search *search, const struct elf_edit *elf) {
    static const char *const names[] = {".llvm.offloading", ".llvm.offloading.relocatable",
                                        ".hip_fatbin", ".nv_fatbin", NULL};
    const char *fault = NULL;
    for (size_t i = 0, total = 0; !fault && i < elf->section_count; i++) {
        /* One that is not allocated holds device code that is still to be linked. */
        Elf64_Shdr header = elf_edit_header(elf, i);
        if (!(header.sh_flags & SHF_ALLOC) || !text_is_one_of(elf_edit_name(elf, i), names))
            continue;
        struct bytes contents = elf_edit_contents(elf, i);
        if (contents.size != header.sh_size || (total += contents.size) > elf->file.size)
            return "a section of device code lies outside it";
        fault = search_bytes(search, contents);
    }
    return fault;
}

const char *output_find_images(struct arena *arena, struct bytes file,
                               struct packed_images *ret_images) {
    /* Far more than any real file's images come to, when decompressed and then copied. */
    struct search search = {arena, .allowance = 2048 * (uint64_t)file.size + (64 << 20)};
    AUTO_ARENA struct arena scratch = {0};
    struct elf_edit elf;
    const char *fault = elf_edit_open(&scratch, file, &elf) ? search_sections(&search, &elf)
                                                            : search_bytes(&search, file);
    if (!fault)
        *ret_images = search.images;
    return fault;
}
