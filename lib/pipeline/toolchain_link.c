/* A toolchain that has no worker gets no steps. Its whole link is one job, for its own linker. */
#include "lib/pipeline/job_messages.h"
#include "lib/pipeline/pipeline.h"

enum outcome pipeline_toolchain_link(const struct pipeline *pipeline,
                                     const struct toolchain_link *link,
                                     struct link_result *ret_result, struct diag *diag) {
    struct arena *arena = diag->arena;
    struct words words = link->words;
    struct job job = {JOB_TOOLCHAIN_LINK, ENCODE(arena, codec_words, &words), .tools = link->tools};
    VEC_EACH (input, link->inputs) {
        VEC_PUSH(arena, job.inputs, pipeline->runner->identify(*input));
        job.cost += input->size;
    }
    enum outcome outcome = pipeline->runner->run(pipeline->runner, arena, (struct jobs){&job, 1});
    if (outcome == OUTCOME_DONE)
        outcome = job_pass_on(&job, diag);
    if (outcome != OUTCOME_DONE)
        return outcome;
    *ret_result = (struct link_result){0};
    VEC_PUSH(arena, ret_result->images,
             (struct device_image){link->triple, link->arch, .parts = job.result.outputs});
    VEC_PUSH(arena, *pipeline->provenances,
             (struct image_provenance){text_format(arena, "%s %s", link->triple, link->arch),
                                       .origin = job.origin, .unsplit_reason = link->reason});
    return OUTCOME_DONE;
}
