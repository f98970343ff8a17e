/* What the checks of `doctor` share. */
#pragma once

#include "daemon/cli/commands.h"

enum finding {
    FINDING_FINE,
    FINDING_WARNING, /* only some links need it */
    FINDING_FAILURE
};

struct checkup {
    struct invocation *invocation;
    struct arena *arena;
    int failures;
};

/* Prints one check's line, and under it any remedy. */
void checkup_report(struct checkup *checkup, enum finding finding, const char *subject,
                    const char *detail, const char *remedy);

/* Takes the first of the invocation's messages, and forgets them. */
const char *checkup_message(struct checkup *checkup);
