/* A unit as the pipeline has it compiled. */
#pragma once

#include "lib/job/parameters.h"
#include "lib/resolve/program.h"

struct unit_slice {
    uint32_t module;
    struct bytes recipe; /* an encoded struct slice */
    uint64_t size;       /* instructions */
    bool is_declarations;
};

struct unit {
    VEC(struct unit_slice) slices; /* in the order in which they are linked */
    struct node_list roots;
    uint32_t ties;
    uint64_t cost;
    bool has_code;
    uint32_t most_registers; /* that its NVPTX functions' kernels allow; or 0 */

    /* The names in these have placeholders. */
    struct unit_parameters parameters;
    struct words imports;   /* all that it may take from other units */
    struct words originals; /* the text that each placeholder stands for */
};

struct units VEC_OF(struct unit);
