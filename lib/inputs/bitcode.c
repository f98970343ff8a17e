#include "lib/inputs/bitcode.h"

enum { MAGIC_SIZE = 4, BLOCK_HEADER_SIZE = 8, ENTER_BLOCK = 1 };
enum { STRING_TABLE = 23, SYMBOL_TABLE = 25 };

/* Returns false unless the first outermost block of that kind, and all before it, are complete. */
static bool find_block(struct bytes file, uint8_t kind, struct bytes *ret_contents) {
    /* A wrapper's header says where the bitcode lies. */
    if (file.size >= 16 && file.data[0] != 'B' &&
        !bytes_range(file, load_le(file.data + 8, 4), load_le(file.data + 12, 4), &file))
        return false;
    struct bytes header;
    for (uint64_t at = MAGIC_SIZE; bytes_range(file, at, BLOCK_HEADER_SIZE, &header);) {
        uint64_t size = 4 * load_le(header.data + 4, 4);
        if (header.data[0] == (kind << 2 | ENTER_BLOCK))
            return bytes_range(file, at + BLOCK_HEADER_SIZE, size, ret_contents);
        at += BLOCK_HEADER_SIZE + size;
    }
    return false;
}

bool bitcode_is_whole(struct bytes file) {
    struct bytes names;
    return find_block(file, STRING_TABLE, &names);
}

/* Both tables are a block with one blob. LLVM starts it with 24 fixed bits, which define and use an
 * abbreviation. The blob's size follows in 6-bit chunks, and then the blob, aligned to 32 bits. */
static bool find_blob(struct bytes file, uint8_t kind, struct bytes *ret_blob) {
    enum { FIXED_BITS = 24, CHUNK_BITS = 6, MORE = 1 << (CHUNK_BITS - 1) };
    struct bytes block;
    if (!find_block(file, kind, &block) || block.size < 8 ||
        !bytes_start_with(block, "\x12\x03\x94"))
        return false;
    uint64_t bits = load_le(block.data, 8), size = 0;
    for (unsigned at = FIXED_BITS, shift = 0; at + CHUNK_BITS <= 64; shift += CHUNK_BITS - 1) {
        uint64_t chunk = bits >> at;
        size |= (chunk & (MORE - 1)) << shift;
        at += CHUNK_BITS;
        if (!(chunk & MORE))
            return bytes_range(block, at <= 32 ? 4 : 8, size, ret_blob);
    }
    return false;
}

/* The layout of llvm/Object/IRSymtab.h, in little-endian 32-bit words. */
enum { KNOWN_VERSION = 3, SYMBOLS_AT = 28, TRIPLE_AT = 44, SOURCE_AT = 52, HEADER_SIZE = 60 };
enum { SYMBOL_SIZE = 24, FLAGS_AT = 20 };
enum { UNDEFINED = 1 << 3, WEAK = 1 << 4, COMMON = 1 << 5, GLOBAL = 1 << 10, INTERNAL = 1 << 11 };

static bool find_tables(struct bytes file, struct bytes *ret_names, struct bytes *ret_table) {
    return find_blob(file, STRING_TABLE, ret_names) && find_blob(file, SYMBOL_TABLE, ret_table) &&
           ret_table->size >= HEADER_SIZE && load_le(ret_table->data, 4) == KNOWN_VERSION;
}

/* A string is an offset and a size. */
static bool find_string(struct bytes names, const uint8_t *field, struct bytes *ret_string) {
    return bytes_range(names, load_le(field, 4), load_le(field + 4, 4), ret_string);
}

bool bitcode_origin(struct arena *arena, struct bytes file, struct bitcode_origin *ret_origin) {
    struct bytes names, table, triple, source;
    if (!find_tables(file, &names, &table) ||
        !find_string(names, table.data + TRIPLE_AT, &triple) ||
        !find_string(names, table.data + SOURCE_AT, &source))
        return false;
    *ret_origin =
        (struct bitcode_origin){bytes_to_text(arena, triple), bytes_to_text(arena, source)};
    return true;
}

bool bitcode_global_symbols(struct arena *arena, struct bytes file,
                            struct object_symbols *ret_symbols) {
    struct bytes names, table, records;
    if (!find_tables(file, &names, &table) ||
        !bytes_range(table, load_le(table.data + SYMBOLS_AT, 4),
                     load_le(table.data + SYMBOLS_AT + 4, 4) * SYMBOL_SIZE, &records))
        return false;
    struct object_symbols symbols = {0};
    size_t name_bytes = 0;
    for (const uint8_t *at = records.data; at < records.data + records.size; at += SYMBOL_SIZE) {
        uint64_t flags = load_le(at + FLAGS_AT, 4);
        struct bytes name;
        if (!(flags & GLOBAL) || flags & INTERNAL)
            continue;
        if (!find_string(names, at, &name) ||
            (name_bytes += name.size) > elf_name_allowance(file.size))
            return false;
        VEC_PUSH(arena, symbols,
                 (struct object_symbol){bytes_to_text(arena, name), !(flags & UNDEFINED),
                                        flags & (WEAK | COMMON)});
    }
    *ret_symbols = symbols;
    return true;
}
