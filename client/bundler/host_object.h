/* Takes the bundle's sections out of a host object, to the bytes that llvm-objcopy gives. */
#pragma once

#include "lib/base/bytes.h"

/* It knows only the layout that bundling leaves, and returns false for any other: little-endian
 * ELF64, with one string table after all other contents, and the bundle's sections numbered last.
 * So nothing has to move or be renumbered, and the pieces borrow nearly all of the file. */
bool host_object_without_bundle(struct arena *arena, struct bytes file,
                                struct bytes_list *ret_pieces);
