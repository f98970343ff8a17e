/* Sorts images by language, and has each language's registration object built. */
#include "lib/link/linker.h"

#include "lib/link/objects.h"
#include "lib/link/parameters.h"

int link_wrap(const struct linker *linker, const struct wrap_options *options,
              struct linked_images images, struct blobs *ret_objects, struct diag *diag) {
    struct arena *arena = diag->arena;
    struct jobs jobs = {0};
    for (uint32_t language = 1; language <= LANGUAGE_ALL; language <<= 1) {
        struct wrap_parameters parameters = {.options = *options, .language = language};
        struct job job = {.kind = JOB_WRAP,
                          .tools = language == LANGUAGE_CUDA ? 1U << CUDA_FATBINARY : 0};
        VEC_EACH (linked, images) {
            if (!(linked->image.languages & language) || linked->parts.count != 1)
                continue;
            VEC_PUSH(arena, parameters.triples, linked->image.triple);
            VEC_PUSH(arena, parameters.archs, linked->image.arch);
            VEC_PUSH(arena, job.inputs, linked->parts.items[0]);
        }
        job.parameters = ENCODE(arena, wrap_parameters_code, &parameters);
        if (job.inputs.count)
            VEC_PUSH(arena, jobs, job);
    }

    int r = linker->runner->run(linker->runner, arena, jobs);
    struct blobs objects = {0};
    for (size_t i = 0; r == 0 && i < jobs.count; i++) {
        r = job_conclude(&jobs.items[i], (struct words){0}, diag);
        VEC_EACH (output, jobs.items[i].result.outputs)
            VEC_PUSH(arena, objects, *output);
    }
    if (r == 0)
        *ret_objects = objects;
    return r;
}
