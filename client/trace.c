#include "client/trace.h"

#include "lib/base/clock.h"

#include <inttypes.h>
#include <unistd.h>

uint64_t trace_now_us(void) {
    return clock_us(CLOCK_MONOTONIC);
}

static void add(struct trace *trace, const char *name, uint32_t lane, uint64_t start_us,
                uint64_t end_us) {
    /* A job may have been started for another link, before this one. */
    start_us = start_us < trace->start_us ? trace->start_us : start_us;
    if (trace->events.arena && end_us >= start_us + trace->granularity_us)
        buffer_printf(&trace->events,
                      "{\"name\":\"%s\",\"ph\":\"X\",\"pid\":%d,\"tid\":%u,\"ts\":%" PRIu64
                      ",\"dur\":%" PRIu64 "},\n",
                      name, getpid(), lane, start_us - trace->start_us, end_us - start_us);
}

void trace_add(struct trace *trace, const char *name, uint64_t start_us) {
    add(trace, name, 0, start_us, trace_now_us());
}

void trace_add_jobs(struct trace *trace, struct spans spans) {
    static const char *const names[JOB_KIND_COUNT] = {
        [JOB_EXTRACT] = "Extract",   [JOB_SUMMARISE] = "Summarise",
        [JOB_SLICE] = "Slice",       [JOB_COMPILE] = "Compile",
        [JOB_LINK] = "Link",         [JOB_WRAP] = "Wrap",
        [JOB_SHORTCUT] = "Shortcut", [JOB_TOOLCHAIN_LINK] = "Own linker",
        [JOB_MASK] = "Mask",         [JOB_RESTORE] = "Restore"};
    VEC_EACH (span, spans)
        add(trace, names[span->kind], span->slot + 1, span->start_us, span->end_us);
}

struct bytes trace_finish(struct trace *trace) {
    trace_add(trace, "Execute linker wrapper", trace->start_us);
    uint64_t epoch_us = clock_us(CLOCK_REALTIME) - (trace_now_us() - trace->start_us);
    return bytes_of(
        text_format(trace->events.arena,
                    "{\"traceEvents\":[\n%s{\"name\":\"process_name\",\"ph\":\"M\",\"pid\":%d,"
                    "\"tid\":0,\"ts\":0,"
                    "\"args\":{\"name\":\"offload-linkd\"}}\n],\"beginningOfTime\":%" PRIu64 "}\n",
                    buffer_text(&trace->events), getpid(), epoch_us));
}
