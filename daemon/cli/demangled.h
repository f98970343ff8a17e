/* The readable names of the symbols in an image's record.
 *
 * The C++ library's demangler refuses a name of over 1,024 bytes, which a template library's
 * kernels often have, and what compilers learnt to mangle after it was written. Such names go to
 * llvm-cxxfilt or c++filt, if there is one. */
#pragma once

#include "lib/base/map.h"
#include "lib/explain/record.h"

struct demangled {
    struct map numbers; /* a symbol, to its place in both lists */
    struct words symbols;
    struct words names;
};

struct demangled demangled_for_image(struct arena *arena, const struct image_record *image);

/* `symbol` is one of the image's kernels or callees. */
const char *demangled_name(const struct demangled *demangled, const char *symbol);
