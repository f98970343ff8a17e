#include "lib/inputs/bundle_entries.h"

enum { COUNT_AT = sizeof BUNDLE_MAGIC - 1, ENTRY_SIZE = 24 };

size_t bundle_entries_read(struct arena *arena, struct bytes file,
                           struct bundle_entries *ret_entries) {
    struct bytes count, header, id, contents;
    if (!bytes_start_with(file, BUNDLE_MAGIC) || !bytes_range(file, COUNT_AT, 8, &count))
        return 0;
    struct bundle_entries entries = {0};
    size_t at = COUNT_AT + count.size, end = 0;
    for (uint64_t left = load_le(count.data, 8); left > 0; left--) {
        if (!bytes_range(file, at, ENTRY_SIZE, &header) ||
            !bytes_range(file, at + ENTRY_SIZE, load_le(header.data + 16, 8), &id) ||
            !bytes_range(file, load_le(header.data, 8), load_le(header.data + 8, 8), &contents))
            return 0;
        VEC_PUSH(arena, entries, (struct bundle_entry){bytes_to_text(arena, id), contents});
        at += ENTRY_SIZE + id.size;
        size_t contents_end = (size_t)(contents.data - file.data) + contents.size;
        end = contents_end > end ? contents_end : end;
    }
    *ret_entries = entries;
    return at > end ? at : end;
}
