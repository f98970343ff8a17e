/* Styles for standard output. They show only on a terminal, and never if NO_COLOR is set. */
#pragma once

#include "lib/base/text.h"

/* ECMA-48's numbers. */
enum style { STYLE_BOLD = 1, STYLE_RED = 31, STYLE_GREEN = 32, STYLE_YELLOW = 33 };

/* True if standard output is a terminal that can move its cursor. */
bool terminal_is_smart(void);

const char *styled(struct arena *arena, enum style style, const char *text);

/* Returns "1 unit" or "2 units". */
const char *counted(struct arena *arena, uint64_t count, const char *noun);
