#include "client/bundler/device_archive.h"

#include "lib/inputs/bitcode.h"
#include "lib/inputs/format.h"

#include <string.h>

enum { HEADER_SIZE = 60, OFFSET_SIZE = 4 };

struct writer {
    struct buffer symbol_names;
    VEC(size_t) symbol_members; /* for each, where its member is, from the first */
    struct buffer long_names;
    struct map name_offsets;
    struct bytes_list members;
    size_t size; /* of those */
};

static bool add_member(struct arena *arena, struct writer *writer,
                       const struct archive_member *member) {
    struct object_symbols symbols = {0};
    if (format_of(member->contents) != FORMAT_BITCODE ||
        !bitcode_global_symbols(arena, member->contents, &symbols))
        return false;
    VEC_EACH (symbol, symbols) {
        if (!symbol->is_defined)
            continue;
        buffer_printf(&writer->symbol_names, "%s%c", symbol->name, 0);
        VEC_PUSH(arena, writer->symbol_members, writer->size);
    }
    uint32_t offset =
        *map_at(&writer->name_offsets, bytes_of(member->name), (uint32_t)writer->long_names.size);
    if (offset == writer->long_names.size)
        buffer_printf(&writer->long_names, "%s/\n", member->name);
    struct bytes_list pieces =
        archive_write_member(arena, text_format(arena, "/%u", offset), member->contents);
    VEC_APPEND(arena, writer->members, pieces);
    writer->size += bytes_total(pieces);
    return true;
}

static void append_big_endian(struct buffer *buffer, size_t number) {
    buffer_append_le(buffer, __builtin_bswap32((uint32_t)number), OFFSET_SIZE);
}

bool device_archive_write(struct arena *arena, struct archive_members members,
                          struct bytes_list *ret_pieces) {
    struct writer writer = {
        .symbol_names = {arena}, .long_names = {arena}, .name_offsets = {arena}};
    VEC_EACH (member, members)
        if (!add_member(arena, &writer, member))
            return false;
    /* LLVM pads an index that has objects but no symbols in a way of its own. */
    if (members.count && !writer.symbol_members.count)
        return false;
    buffer_align(&writer.symbol_names, 2);
    buffer_append(&writer.long_names, bytes_of(writer.long_names.size % 2 ? "\n" : ""));
    size_t index_size = OFFSET_SIZE * (1 + writer.symbol_members.count) + writer.symbol_names.size;
    size_t first =
        strlen(ARCHIVE_MAGIC) + HEADER_SIZE + index_size + HEADER_SIZE + writer.long_names.size;
    if (first + writer.size > UINT32_MAX)
        return false;

    struct buffer head = {.arena = arena};
    buffer_append(&head, bytes_of(ARCHIVE_MAGIC));
    if (members.count) {
        buffer_printf(&head, "%-16s%-12d%-6d%-6d%-8d%-10zu`\n", "/", 0, 0, 0, 0, index_size);
        append_big_endian(&head, writer.symbol_members.count);
        VEC_EACH (offset, writer.symbol_members)
            append_big_endian(&head, first + *offset);
        buffer_append(&head, buffer_bytes(&writer.symbol_names));
        buffer_printf(&head, "%-48s%-10zu`\n", "//", writer.long_names.size);
        buffer_append(&head, buffer_bytes(&writer.long_names));
    }
    VEC_PUSH(arena, *ret_pieces, buffer_bytes(&head));
    VEC_APPEND(arena, *ret_pieces, writer.members);
    return true;
}
