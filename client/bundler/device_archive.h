/* Archives bitcode as LLVM does: in GNU's form, with an index, and no dates or owners. */
#pragma once

#include "lib/inputs/archive.h"

/* The names must be too long for a member's header. The pieces borrow the members' contents.
 * Returns false if a member's symbols cannot be read, or the index would need 64-bit offsets. */
bool device_archive_write(struct arena *arena, struct archive_members members,
                          struct bytes_list *ret_pieces);
