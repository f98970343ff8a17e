/* What a linker script says about inputs. Everything else in it is passed over. */
#pragma once

#include "lib/base/text.h"

struct script {
    struct words inputs; /* paths and -lNAME, from INPUT, GROUP and STARTUP, and included scripts */
    struct words library_paths;
    bool wants_symbols; /* by EXTERN */
};

struct script script_read(struct arena *arena, struct bytes text);
