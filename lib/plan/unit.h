/* Spells out a planned unit: which slices of which modules it is made of, and what it exports. */
#pragma once

#include "lib/plan/plan.h"

struct unit_slice {
    uint32_t module;
    struct bytes recipe; /* an encoded struct slice */
    uint64_t size;       /* instructions */
    bool is_declarations;
    struct words overridden; /* of a whole module, the definitions that do not prevail */
};

struct unit {
    VEC(struct unit_slice) slices; /* in the order in which they are linked */
    struct node_list roots;
    uint32_t ties;

    /* These names have placeholders. */
    struct words exports;
    struct words imports;               /* all that it may take from other units */
    struct words late_callees;          /* private functions that it must keep as they are */
    struct pointer_parameters pointers; /* but for the registers, which only compiling shows */

    bool needs_second_caller;
    bool has_dynamic_lds;
    struct words originals; /* the text that each placeholder stands for */
    uint64_t cost;
    bool has_code;
    bool is_masked; /* it has debug information, which gets placeholders too */
};

struct units {
    VEC_FIELDS(struct unit);
};

struct debug_policy {
    bool keeps_real_values; /* and so real names, in units that have debug information */
    bool is_in_every_unit;  /* since ptxas is asked to add its own */
};

struct units units_from_plan(struct graph *graph, const struct plan *plan,
                             struct debug_policy debug);
