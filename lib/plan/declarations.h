/* What a unit may believe about a symbol that it only declares.
 *
 * Files can disagree about a symbol. One has `extern const int limit`, and another defines `limit`
 * with a constructor that writes it. One sees only `struct Ray;`, so its vtable declares
 * `hit(Ray)` with no parameters. In the whole program the definition replaces every declaration,
 * and no harm is done. A unit would keep the declaration of whichever slice came first: LLVM would
 * delete the store to the constant, and nvlink would not see who can call `hit`.
 *
 * So a slice does not copy a declaration from its own module, but is told what the definition says.
 * Where no bitcode has the definition, it is told the best that any file knows. */
#pragma once

#include "lib/job/slice.h"
#include "lib/resolve/program.h"

/* The best declaration of each name that no bitcode defines. */
struct declarations {
    VEC_FIELDS(struct declaration);
    const struct program *program;
    struct map by_name;
};

struct declarations declarations_survey(struct arena *arena, const struct program *program);

/* Returns what a slice must say of the module's symbol of that index. It is all zero if the
 * module's own declaration will do. */
struct declaration declarations_for(const struct declarations *declarations,
                                    const struct module *module, size_t index);
