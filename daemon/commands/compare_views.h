/* The two ways in which `compare` prints what it found. */
#pragma once

#include "daemon/compare/difference.h"

void compare_print_text(struct arena *arena, const char *output,
                        const struct difference *difference);
void compare_print_json(struct arena *arena, const char *output,
                        const struct difference *difference);
