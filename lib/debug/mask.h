/* Debug information changes while the code does not: it holds paths, checksums, line numbers, and
 * names that contain them. So a unit is compiled *masked*. Each string in its debug information is
 * a placeholder, as in names/placeholders.h, and each line is its rank among the lines that the
 * unit has. The mask holds the real values, which are put back in the compiled object.
 *
 *     real                masked
 *     grid.h, line 90     xOlkd0x, line 256
 *     grid.h, line 97     xOlkd0x, line 257
 *     flow.c, line 12     xOlkd3x, line 258
 *
 * A comment at the top of grid.h changes only the left column. */
#pragma once

#include "lib/base/codec.h"

/* LLVM writes a line in as few bytes as hold it. Ranks start at one of these, so that there is room
 * for the real line in their place. Line 0 means "no line", and stays. */
enum { FIRST_SHORT_LINE = 1 << 8, FIRST_LONG_LINE = 1 << 16 };

struct debug_mask {
    /* The text that each placeholder stands for. Those of the unit's symbols come first. A masked
     * checksum is the number of the real one's text. */
    struct words originals;
    uint32_t first_line;
    VEC(uint32_t) lines; /* by rank */
};

void codec_debug_mask(struct codec *codec, struct debug_mask *mask);

/* Takes the real lines in order of rank, and returns the masked line of the first. */
uint32_t debug_mask_set_lines(struct arena *arena, struct debug_mask *mask, const uint32_t *lines,
                              size_t count);

/* Replaces a masked line with the real one. Returns false if the mask has no such line. */
bool debug_mask_restore_line(const struct debug_mask *mask, uint64_t *line);

/* Restores a message's placeholders, and the line of each FILE:LINE in it. */
const char *debug_mask_restore_message(struct arena *arena, const struct debug_mask *mask,
                                       const char *message);

/* Tells apart the units that are one unit when masked. */
uint64_t debug_mask_hash(struct arena *arena, const struct debug_mask *mask);
