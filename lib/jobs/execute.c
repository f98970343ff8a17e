#include "lib/jobs/execute.h"

#include "lib/inputs/format.h"
#include "lib/llvm/backend.h"

#include <errno.h>

int execution_refuse(struct execution *execution) {
    return diag_error(execution->diag, -EPROTO, "a worker was given a malformed job");
}

static int execute_extract(struct execution *execution) {
    if (execution->inputs.count != 1)
        return execution_refuse(execution);
    struct bytes containers = {0};
    int r = backend_extract(execution->inputs.items[0], &containers, execution->diag);
    VEC_PUSH(execution->diag->arena, execution->outputs, containers);
    return r;
}

int execution_summarise(struct bytes input, struct summary *ret_summary, struct diag *diag) {
    enum file_format format = format_of(input);
    if (format == FORMAT_BITCODE)
        return backend_summarise(input, ret_summary, diag);
    const char *fault =
        format == FORMAT_ELF_OBJECT || format == FORMAT_ELF_LINKED || format == FORMAT_SPIRV
            ? summary_of_object(diag->arena, input, ret_summary)
            : "it is neither bitcode nor an object";
    return fault ? diag_error(diag, -EBADMSG, "%s", fault) : 0;
}

static int execute_summarise(struct execution *execution) {
    struct arena *arena = execution->diag->arena;
    if (execution->inputs.count != 1)
        return execution_refuse(execution);
    struct bytes input = execution->inputs.items[0];
    struct summary summary = {.is_native = true};
    int r = format_is_from_nvcc(input) ? 0 : execution_summarise(input, &summary, execution->diag);
    VEC_PUSH(arena, execution->outputs, ENCODE(arena, summary_code, &summary));
    return r;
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
        [JOB_EXTRACT] = execute_extract,   [JOB_SUMMARISE] = execute_summarise,
        [JOB_SLICE] = execute_slice,       [JOB_COMPILE] = execute_compile,
        [JOB_LINK] = execute_link,         [JOB_WRAP] = execute_wrap,
        [JOB_SHORTCUT] = execution_refuse,
    };
    int r = executors[kind](execution);
    return r == 0 ? JOB_SUCCEEDED : r == -ENOTSUP ? JOB_NOT_PURE : JOB_FAILED;
}
