/* How a job, a step or a whole link ended. The worker, the daemon and the shim all use these. */
#pragma once

#include <stdbool.h>

enum outcome {
    OUTCOME_DONE,

    /* These are verdicts on the inputs, and the same inputs would get them again. */
    OUTCOME_FAILED,      /* the messages say why */
    OUTCOME_CRASHED,     /* LLVM crashed or gave up */
    OUTCOME_UNSUPPORTED, /* only the stock wrapper can do it, as when a job would read a file */

    /* These say nothing about the inputs, so none is a reason to compile them in another way. */
    OUTCOME_KILLED,            /* from outside, at each try */
    OUTCOME_UNAVAILABLE,       /* the machine cannot run jobs, as when its disk is full */
    OUTCOME_TOOLCHAIN_CHANGED, /* while the job ran, so its result may not be what its key says */
    OUTCOME_DECLINED,          /* this daemon does not have the link's tools */
    OUTCOME_CANCELLED,         /* nobody wants the result any more */
    OUTCOME_MALFORMED,         /* no client of this release sends such a request */

    OUTCOME_COUNT
};

static inline bool outcome_is_verdict(enum outcome outcome) {
    return outcome <= OUTCOME_UNSUPPORTED;
}
