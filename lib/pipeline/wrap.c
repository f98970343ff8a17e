/* Has each language's images packed into a fat binary, inside the object that registers it. */
#include "lib/pipeline/job_messages.h"
#include "lib/pipeline/steps.h"

/* It has no inputs if no image is of that language. */
static struct job wrap_job(struct arena *arena, const struct wrap_options *options,
                           struct device_images images, uint32_t language) {
    struct wrap_parameters parameters = {.options = *options, .language = language};
    struct job job = {.kind = JOB_WRAP,
                      .tools = language == LANGUAGE_CUDA ? TOOL_BIT(TOOL_FATBINARY) : 0};
    VEC_EACH (image, images) {
        if (!(image->languages & language))
            continue;
        VEC_PUSH(arena, parameters.triples, image->triple);
        VEC_PUSH(arena, parameters.archs, image->arch);
        VEC_PUSH(arena, job.inputs, image->parts.items[0]);
    }
    job.parameters = ENCODE(arena, codec_wrap_parameters, &parameters);
    return job;
}

enum outcome step_wrap(struct runner *runner, const struct wrap_options *options,
                       struct device_images images, struct link_result *result, struct diag *diag) {
    struct arena *arena = diag->arena;
    struct jobs jobs = {0};
    for (uint32_t language = 1; language <= LANGUAGE_ALL; language <<= 1) {
        struct job job = wrap_job(arena, options, images, language);
        if (job.inputs.count)
            VEC_PUSH(arena, jobs, job);
    }
    enum outcome outcome = runner->run(runner, arena, jobs);
    for (size_t i = 0; outcome == OUTCOME_DONE && i < jobs.count; i++) {
        outcome = job_pass_on(&jobs.items[i], diag);
        VEC_APPEND(arena, result->objects, jobs.items[i].result.outputs);
        VEC_APPEND(arena, result->files, jobs.items[i].result.files);
    }
    for (size_t i = 0; options->keeps_temporaries && i < images.count; i++) {
        const struct device_image *image = &images.items[i];
        VEC_PUSH(arena, result->files,
                 (struct side_file){image_file_name(arena, image->triple, image->arch),
                                    image->parts.items[0].bytes});
    }
    return outcome;
}
