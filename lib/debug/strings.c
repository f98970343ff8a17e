/* Restores the sections that hold little but strings. */
#include "lib/debug/dwarf.h"

void dwarf_restore_strings(struct rewrite *strings) {
    while (rewrite_is_before(strings, strings->in.size))
        rewrite_restore_text(strings);
    rewrite_flush(strings);
}

void dwarf_restore_string_offsets(struct rewrite *offsets, const struct rewrite *strings) {
    /* With no header, it starts with the offset of the first string, which is 0. */
    if (offsets->in.size && rewrite_read(offsets, 4))
        rewrite_skip(offsets, 4);
    while (rewrite_is_before(offsets, offsets->in.size))
        rewrite_replace(offsets, rewrite_moved(strings, rewrite_read(offsets, 4)), 4);
    rewrite_flush(offsets);
}

void dwarf_restore_public_names(struct rewrite *names, bool has_flags) {
    while (rewrite_is_before(names, names->in.size)) {
        struct measured set = rewrite_open_measured(names);
        rewrite_skip(names, 2 + 4 + 4); /* the version, and its unit's offset and size */
        while (rewrite_read(names, 4)) {
            rewrite_skip(names, has_flags);
            rewrite_restore_text(names);
        }
        rewrite_close_measured(names, set);
    }
}
