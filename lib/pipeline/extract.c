/* Under host LTO, an object is bitcode with its device code inside, which only LLVM can get at. The
 * shim asks for that before it can ask for a link. */
#include "lib/pipeline/job_messages.h"
#include "lib/pipeline/pipeline.h"

enum outcome pipeline_extract(const struct pipeline *pipeline, struct bytes_list modules,
                              struct words names, struct link_result *ret_result,
                              struct diag *diag) {
    struct arena *arena = diag->arena;
    struct jobs jobs = {0};
    VEC_EACH (module, modules) {
        struct job job = {.kind = JOB_EXTRACT, .cost = module->size};
        VEC_PUSH(arena, job.inputs, pipeline->runner->identify(*module));
        VEC_PUSH(arena, jobs, job);
    }
    enum outcome outcome = pipeline->runner->run(pipeline->runner, arena, jobs);
    struct link_result result = {0};
    for (size_t i = 0; outcome == OUTCOME_DONE && i < jobs.count && i < names.count; i++) {
        struct blobs outputs = jobs.items[i].result.outputs;
        if (outputs.count == 1)
            VEC_PUSH(arena, result.objects, outputs.items[0]);
        else
            outcome =
                diag_error(diag, OUTCOME_FAILED, "%s: cannot read its bitcode", names.items[i]);
        job_pass_on(&jobs.items[i], diag);
    }
    if (outcome == OUTCOME_DONE)
        *ret_result = result;
    return outcome;
}
