/* Puts a program's modules in the order in which the stock tools link them. Constructors run in
 * that order, and it decides which of several weak definitions prevails. */
#pragma once

#include "lib/resolve/program.h"

/* `modules` are those that were selected, in the order of the command line. */
struct modules order_modules(struct arena *arena, struct modules modules, bool runs_in_linker);

/* For the inputs of lld's own command, whose order also decides which archive members it takes.
 * Returns those that are linked, in order. Members that define the `wanted` names come last. */
struct modules order_as_lld_selects(struct arena *arena, struct modules candidates,
                                    struct words wanted);
