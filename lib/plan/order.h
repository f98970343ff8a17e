/* Puts a program's modules in the order in which the stock tools link them. Constructors run in
 * that order, and it decides which of several weak definitions prevails. */
#pragma once

#include "lib/plan/program.h"

/* `modules` are those that were selected, in the order of the command line. */
struct modules order_modules(struct arena *arena, struct modules modules,
                             const struct llvm_version *version);
