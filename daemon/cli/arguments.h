/* Reading a command's arguments, and saying what is wrong with them. */
#pragma once

#include "lib/base/diag.h"

/* Removes a flag. Returns true if it was there. */
bool arguments_take(struct words *arguments, const char *flag);

/* Removes the first argument, unless it is an option. Returns NULL if there is none. */
const char *arguments_shift(struct words *arguments);

/* Returns true, with a message, if any is left. It may be a slip for one of `known`. */
bool arguments_remain(struct words arguments, struct words known, struct diag *diag);

/* Returns "; did you mean 'X'?" for the nearest of `known`, or "" if none is near. */
const char *arguments_suggest(struct arena *arena, const char *typed, struct words known);
