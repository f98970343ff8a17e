/* The two ways in which `compare` prints what it found. */
#pragma once

#include "daemon/cli/compare/difference.h"
#include "daemon/cli/demangled.h"

/* The whole names of all that is said about an image. */
struct demangled compare_names(struct arena *arena, const struct image_difference *image);

const char *compare_fault_sentence(struct arena *arena, const struct demangled *names,
                                   const struct fault *fault);

void compare_print_text(struct arena *arena, const char *output,
                        const struct difference *difference);
void compare_print_json(struct arena *arena, const char *output,
                        const struct difference *difference);
