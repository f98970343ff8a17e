/* Puts a mask's real values back in what was compiled from a masked unit. Both functions return
 * NULL, or else the part that has a form which we cannot restore exactly. */
#pragma once

#include "lib/debug/mask.h"

/* For an ELF object, a cubin or a .dwo file. Its symbols get their real names too. */
const char *debug_restore_object(struct arena *arena, const struct debug_mask *mask,
                                 struct bytes *object);

/* ptxas copies types and variables into tables of its own, whose formats are not documented. So PTX
 * that has more than lines is restored first, and assembled afterwards. */
bool debug_ptx_has_more_than_lines(struct bytes ptx);
const char *debug_restore_ptx(struct arena *arena, const struct debug_mask *mask,
                              struct bytes *ptx);
