#include "daemon/worker/jobs/execute.h"

#include "daemon/worker/jobs/tools.h"
#include "daemon/worker/llvm/backend.h"
#include "lib/inputs/format.h"

#include <errno.h>

static int execute_extract(struct execution *execution) {
    if (execution->inputs.count != 1)
        return execution_refuse(execution);
    struct bytes containers = {0};
    int r = backend->extract(execution->inputs.items[0].bytes, &containers, execution->diag);
    execution_add_output(execution, containers);
    return r;
}

/* nvcc keeps its device code in host objects, in a form that NVIDIA does not document. A
 * relocatable link gives it as the one cubin that the real link will see: nvlink takes every member
 * of an archive, whether or not anything refers to it. */
static int summarise_nvcc_library(struct execution *execution, struct summary *ret_summary) {
    struct diag *diag = execution->diag;
    struct bytes input = execution->inputs.items[0].bytes, cubin;
    const char *name = format_of(input) == FORMAT_ARCHIVE ? "library.a" : "library.o";
    const char *arch = bytes_to_text(diag->arena, execution->parameters);
    int r = scratch_write(name, input, diag);
    if (r == 0)
        r = tool_run(execution, TOOL_NVLINK, WORDS("-arch", arch, "-r", "-o", "all.cubin", name));
    if (r == 0)
        r = scratch_read("all.cubin", &cubin, diag);
    if (r == 0)
        r = execution_summarise(cubin, ret_summary, diag);
    /* nvlink may drop the library's kernels, if its host code launches none. */
    VEC_EACH (symbol, ret_summary->symbols)
        symbol->flags &= ~(uint32_t)SYMBOL_KERNEL;
    return r;
}

static int execute_summarise(struct execution *execution) {
    struct arena *arena = execution->diag->arena;
    if (!execution->inputs.count)
        return execution_refuse(execution);
    int r = 0;
    for (size_t i = 0; r == 0 && i < execution->inputs.count; i++) {
        struct summary summary = {.is_native = true};
        r = execution->parameters.size
                ? summarise_nvcc_library(execution, &summary)
                : execution_summarise(execution->inputs.items[i].bytes, &summary, execution->diag);
        if (summary.reads_files) {
            execution->failure = OUTCOME_UNSUPPORTED;
            return -EPERM;
        }
        execution_add_output(execution, ENCODE(arena, codec_summary, &summary));
    }
    return r;
}

static int slice_module(struct execution *execution, struct bytes module,
                        struct bytes_list recipes) {
    struct arena *arena = execution->diag->arena;
    struct slice *slices = ARENA_NEW(arena, struct slice, recipes.count);
    for (size_t i = 0; i < recipes.count; i++)
        if (DECODE(arena, recipes.items[i], codec_slice, &slices[i]) < 0 ||
            (slices[i].kind == SLICE_OF_DECLARATIONS && recipes.count > 1))
            return execution_refuse(execution);
    struct results results = {execution->diag};
    int r = backend->slice(module, slices, recipes.count, &results);
    VEC_EACH (slice, results.outputs)
        execution_add_output(execution, *slice);
    return r;
}

static int execute_slice(struct execution *execution) {
    struct slice_parameters parameters = {0};
    if (!READ_PARAMETERS(execution, codec_slice_parameters, &parameters) ||
        parameters.count != execution->inputs.count)
        return execution_refuse(execution);
    int r = 0;
    for (size_t i = 0; r == 0 && i < parameters.count; i++)
        r = slice_module(execution, execution->inputs.items[i].bytes, parameters.items[i]);
    return r;
}

enum outcome job_execute(enum job_kind kind, struct execution *execution) {
    static int (*const executors[JOB_KIND_COUNT])(struct execution *) = {
        [JOB_EXTRACT] = execute_extract,   [JOB_SUMMARISE] = execute_summarise,
        [JOB_SLICE] = execute_slice,       [JOB_COMPILE] = execute_compile,
        [JOB_LINK] = execute_link,         [JOB_WRAP] = execute_wrap,
        [JOB_SHORTCUT] = execution_refuse, [JOB_TOOLCHAIN_LINK] = execute_toolchain_link,
        [JOB_MASK] = execute_mask,         [JOB_RESTORE] = execute_restore,
    };
    execution->failure = OUTCOME_FAILED;
    int r = backend || kind == JOB_TOOLCHAIN_LINK ? executors[kind](execution)
                                                  : execution_refuse(execution);
    return r == 0 ? OUTCOME_DONE : execution->failure;
}
