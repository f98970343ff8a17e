/* --wrapper-time-trace, in Chrome's trace event format. The shim has lane 0, and each worker the
 * next. */
#pragma once

#include "proto/messages.h"

struct trace {
    struct buffer events; /* with no arena, nothing is recorded */
    uint64_t start_us;
    uint64_t granularity_us;
};

uint64_t trace_now_us(void);

/* Adds a span of the shim's that ends now. `name` is not escaped. */
void trace_add(struct trace *trace, const char *name, uint64_t start_us);
void trace_add_jobs(struct trace *trace, struct spans spans);

struct bytes trace_finish(struct trace *trace);
