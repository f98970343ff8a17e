/* A shortcut is a cache entry that stands for many jobs: its key covers all that they depend on,
 * and its result is what the last of them gave. With one, an unchanged link costs a single look-up.
 *
 * A program's shortcut holds its registration objects. Where the link returns images instead, each
 * of those gets one, except a CPU image, which the shim links every time. Either way, an image is
 * stored once. */
#pragma once

#include "lib/pipeline/link_state.h"

/* These return true if they have filled in the link's result. The first must come first: it
 * also sets each image's `wants_shortcut`, and the provenances' `link_hash`. */
bool shortcut_recall_program(struct program_link *link);
bool shortcut_recall_image(struct image_link *link);

/* Keeps the result of a link that succeeded, if another link could use it. */
void shortcut_remember(struct program_link *link);
