/* Static archives in the GNU, thin and BSD forms. */
#pragma once

#include "lib/base/text.h"

#define ARCHIVE_MAGIC "!<arch>\n"

struct archive_member {
    const char *name;
    struct bytes contents;
    size_t header_at;
    bool is_indexed;  /* the symbol table names it, so it was an object when that was written */
    bool is_external; /* a thin archive's: the name is a path from the archive's folder */
};

struct archive_members VEC_OF(struct archive_member);

/* Lists the members, without the symbol and name tables. Returns NULL, or what is wrong. */
const char *archive_read(struct arena *arena, struct bytes file,
                         struct archive_members *ret_members);

/* Where an external member of the archive at `path` is. */
const char *archive_member_path(struct arena *arena, const char *path,
                                const struct archive_member *member);

/* Returns the pieces that add an object to an archive, with `name` as its header spells it. They
 * borrow the object. */
struct bytes_list archive_write_member(struct arena *arena, const char *name, struct bytes object);

/* Likewise, as unitNUMBER.o. */
struct bytes_list archive_write_unit(struct arena *arena, size_t number, struct bytes object);
