#include "lib/jobs/execute.h"

#include "lib/inputs/format.h"
#include "lib/llvm/backend.h"

#include <errno.h>

int execution_refuse(struct execution *execution) {
    return diag_error(execution->diag, -EPROTO, "a worker was given a malformed job");
}

static int execute_summarise(struct execution *execution) {
    struct diag *diag = execution->diag;
    if (execution->inputs.count != 1)
        return execution_refuse(execution);
    struct bytes input = execution->inputs.items[0];
    struct summary summary = {0};
    if (format_of(input) == FORMAT_BITCODE) {
        int r = backend_summarise(input, &summary, diag);
        if (r < 0)
            return r;
    } else {
        const char *fault = format_of(input) == FORMAT_ELF_OBJECT
                                ? summary_of_object(diag->arena, input, &summary)
                                : "it is neither bitcode nor a relocatable object";
        if (fault)
            return diag_error(diag, -EBADMSG, "%s", fault);
    }
    VEC_PUSH(diag->arena, execution->outputs, ENCODE(diag->arena, summary_code, &summary));
    return 0;
}

static int execute_slice(struct execution *execution) {
    struct arena *arena = execution->diag->arena;
    struct bytes_list recipes = {0};
    if (DECODE(arena, execution->parameters, codec_bytes_list, &recipes) < 0 ||
        execution->inputs.count != 1)
        return execution_refuse(execution);
    struct slice *slices = ARENA_NEW(arena, struct slice, recipes.count);
    for (size_t i = 0; i < recipes.count; i++)
        if (DECODE(arena, recipes.items[i], slice_code, &slices[i]) < 0)
            return execution_refuse(execution);
    return backend_slice(execution->inputs.items[0], slices, recipes.count, &execution->outputs,
                         execution->diag);
}

enum job_status job_execute(enum job_kind kind, struct execution *execution) {
    static int (*const executors[JOB_KIND_COUNT])(struct execution *) = {
        [JOB_SUMMARISE] = execute_summarise, [JOB_SLICE] = execute_slice,
        [JOB_COMPILE] = execute_compile,     [JOB_LINK] = execute_link,
        [JOB_WRAP] = execute_wrap,           [JOB_SHORTCUT] = execution_refuse,
    };
    int r = executors[kind](execution);
    return r == 0 ? JOB_SUCCEEDED : r == -ENOTSUP ? JOB_NOT_PURE : JOB_FAILED;
}
