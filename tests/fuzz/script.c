/* The input is a linker script. The files that it names are not looked for. */
#include "lib/inputs/script.h"

#include "tests/fuzz/fuzz.h"

#include <string.h>

/* Returns the size of the names. */
static size_t check_names(struct words names, struct bytes input) {
    size_t size = 0;
    VEC_EACH (name, names) {
        REQUIRE(bytes_contain(input, *name) && !strchr(*name, '"'));
        size += strlen(*name);
    }
    return size;
}

void fuzz_one(struct bytes input, struct diag *diag) {
    struct script script = script_read(diag->arena, input);
    REQUIRE(check_names(script.inputs, input) + check_names(script.library_paths, input) <=
            input.size);
    REQUIRE(!script.wants_symbols || bytes_contain(input, "EXTERN"));
}
