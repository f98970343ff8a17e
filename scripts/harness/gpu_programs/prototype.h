// A class whose vtable is in a file that never learns what a Ray is. Clang declares hit() there
// with no parameters, and nvlink matches a call through a pointer to its callees by their types.
#pragma once

#include "stir.h"

BEGIN_DEVICE

struct Ray;

struct Surface {
    DEVICE virtual unsigned key_function() const;
    DEVICE virtual unsigned hit(Ray ray) const;
};

extern DEVICE const Surface *volatile surface;

END_DEVICE
