/* The little that we read of clang's own command line. Response files must have been expanded. */
#pragma once

#include "lib/base/text.h"

struct driver_line {
    const char *output;    /* NULL if not given */
    struct words prefixes; /* of -B, where it looks for its tools first */
    bool only_compiles;
};

/* `words` start with the program's name. */
struct driver_line driver_line_read(struct arena *arena, struct words words);
