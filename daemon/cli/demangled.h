/* The readable names of the symbols that a report lists together.
 *
 * The C++ library's demangler refuses a name of over 1,024 bytes, which a template library's
 * kernels often have, and what compilers learnt to mangle after it was written. Such names go to
 * llvm-cxxfilt or c++filt, if there is one. */
#pragma once

#include "lib/explain/record.h"

struct demangled {
    struct map numbers; /* a symbol, to its place in both lists */
    struct words symbols;
    struct words names;
};

struct demangled demangled_symbols(struct arena *arena, struct words symbols);

/* Of its kernels, functions and callees. */
struct demangled demangled_for_image(struct arena *arena, const struct image_record *image);

/* For the lines of a terminal: see lib/explain/shorten.h. */
struct demangled demangled_shortened(struct arena *arena, struct demangled demangled);

/* A symbol that was not listed stays as it is. */
const char *demangled_name(const struct demangled *demangled, const char *symbol);
