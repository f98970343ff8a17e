#include "lib/inputs/bitcode.h"

enum { MAGIC_SIZE = 4, BLOCK_HEADER_SIZE = 8, ENTER_BLOCK = 1, STRING_TABLE = 23 };

bool bitcode_is_whole(struct bytes file) {
    /* A wrapper's header says where the bitcode lies. */
    if (file.size >= 16 && file.data[0] != 'B' &&
        !bytes_range(file, load_le(file.data + 8, 4), load_le(file.data + 12, 4), &file))
        return false;
    struct bytes header;
    for (uint64_t at = MAGIC_SIZE; bytes_range(file, at, BLOCK_HEADER_SIZE, &header);) {
        at += BLOCK_HEADER_SIZE + 4 * load_le(header.data + 4, 4);
        if (header.data[0] == (STRING_TABLE << 2 | ENTER_BLOCK))
            return at <= file.size;
    }
    return false;
}
