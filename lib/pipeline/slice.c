/* Has each module cut into the slices that the units need of it. */
#include "lib/pipeline/job_messages.h"
#include "lib/pipeline/steps.h"

/* A large module is sliced by several jobs at once, each reading about this many instructions. */
enum { SLICE_JOB_INSTRUCTIONS = 40000 };

/* Slices of one module that are cut together. */
struct batch {
    uint32_t module;
    struct bytes_list recipes;
    uint64_t size;
    uint32_t job;
    uint32_t first_output;
};

struct position {
    uint32_t batch;
    uint32_t index;
};

struct slicing {
    VEC(struct batch) batches;
    VEC(struct position) positions; /* for each slice of each unit, in order */
    uint32_t *open_batch;           /* for each module, its last batch's index plus 1 */
    struct map *known;              /* for each module, a recipe to the index of its position */
};

/* Units that need the same part of a module share one slice. */
static void request_slice(struct arena *arena, struct slicing *slicing,
                          const struct unit_slice *slice) {
    slicing->known[slice->module].arena = arena;
    uint32_t next = (uint32_t)slicing->positions.count;
    uint32_t first = *map_at(&slicing->known[slice->module], slice->recipe, next);
    if (first < next) {
        VEC_PUSH(arena, slicing->positions, slicing->positions.items[first]);
        return;
    }
    uint32_t *open = &slicing->open_batch[slice->module];
    /* A module's declarations come after its other slices, and need a job to themselves. */
    if (!*open || slicing->batches.items[*open - 1].size > SLICE_JOB_INSTRUCTIONS ||
        slice->is_declarations) {
        VEC_PUSH(arena, slicing->batches, (struct batch){.module = slice->module});
        *open = (uint32_t)slicing->batches.count;
    }
    struct batch *batch = &slicing->batches.items[*open - 1];
    VEC_PUSH(arena, slicing->positions,
             (struct position){*open - 1, (uint32_t)batch->recipes.count});
    VEC_PUSH(arena, batch->recipes, slice->recipe);
    batch->size += slice->size;
}

struct planned_job {
    struct slice_parameters parameters;
    struct words names; /* of its modules */
    uint32_t outputs;
};

/* Small modules share jobs, in link order, if there are enough to gain by it. */
static struct planned_job *plan_jobs(struct image_link *link, struct slicing *slicing,
                                     struct jobs *jobs) {
    struct arena *arena = &link->attempt.slice_arena;
    struct modules modules = link->provenance.program->modules;
    struct planned_job *planned = ARENA_NEW(arena, struct planned_job, slicing->batches.count);
    uint32_t *shared = ARENA_NEW(arena, uint32_t, modules.count); /* a group's job, plus 1 */
    size_t small = 0;
    VEC_EACH (module, modules)
        small += module->blob.bytes.size <= SMALL_MODULE_BYTES;
    VEC_EACH (batch, slicing->batches) {
        const struct module *module = &modules.items[batch->module];
        uint32_t own = 0;
        uint32_t *job =
            small > SMALL_MODULES_IN_A_JOB && module->blob.bytes.size <= SMALL_MODULE_BYTES
                ? &shared[batch->module / SMALL_MODULES_IN_A_JOB]
                : &own;
        if (!*job) {
            VEC_PUSH(arena, *jobs, (struct job){JOB_SLICE, .defers_outputs = true});
            *job = (uint32_t)jobs->count;
        }
        batch->job = *job - 1;
        batch->first_output = planned[batch->job].outputs;
        planned[batch->job].outputs += (uint32_t)batch->recipes.count;
        VEC_PUSH(arena, planned[batch->job].parameters, batch->recipes);
        VEC_PUSH(arena, planned[batch->job].names, module->input->name);
        VEC_PUSH(arena, jobs->items[batch->job].inputs, module->blob);
        jobs->items[batch->job].cost += batch->size;
    }
    for (size_t i = 0; i < jobs->count; i++)
        jobs->items[i].parameters = ENCODE(arena, codec_slice_parameters, &planned[i].parameters);
    return planned;
}

static enum outcome run_batches(struct image_link *link, struct slicing *slicing,
                                struct jobs *jobs) {
    const struct planned_job *planned = plan_jobs(link, slicing, jobs);
    struct runner *runner = link->pipeline->runner;
    enum outcome outcome = runner->run(runner, &link->attempt.slice_arena, *jobs);
    for (size_t i = 0; outcome == OUTCOME_DONE && i < jobs->count; i++) {
        outcome = job_pass_on(&jobs->items[i], &link->diag);
        if (outcome == OUTCOME_DONE && jobs->items[i].result.outputs.count != planned[i].outputs)
            outcome = diag_error(&link->diag, OUTCOME_FAILED, "a worker returned too few slices");
        if (outcome != OUTCOME_DONE)
            job_note_subject(link, text_format(&link->arena, "device code from %s",
                                               words_join(&link->arena, planned[i].names, ", ")));
    }
    return outcome;
}

enum outcome step_slice(struct image_link *link) {
    struct attempt *attempt = &link->attempt;
    struct arena *arena = &attempt->slice_arena;
    struct modules modules = link->provenance.program->modules;
    struct slicing slicing = {.open_batch = ARENA_NEW(arena, uint32_t, modules.count),
                              .known = ARENA_NEW(arena, struct map, modules.count)};
    bool is_split = image_is_split(link);
    for (size_t i = 0; is_split && i < attempt->units.count; i++)
        VEC_EACH (slice, attempt->units.items[i].slices)
            request_slice(arena, &slicing, slice);
    struct jobs jobs = {ARENA_NEW(arena, struct job, slicing.batches.count),
                        .capacity = slicing.batches.count};
    enum outcome outcome = run_batches(link, &slicing, &jobs);
    if (outcome != OUTCOME_DONE)
        return outcome;

    attempt->bitcode = ARENA_NEW(arena, struct blobs, attempt->units.count);
    for (size_t i = 0, next = 0; i < attempt->units.count; i++) {
        VEC_EACH (slice, attempt->units.items[i].slices) {
            struct blob bitcode = modules.items[slice->module].blob;
            if (next < slicing.positions.count) {
                struct position position = slicing.positions.items[next++];
                const struct batch *batch = &slicing.batches.items[position.batch];
                bitcode = jobs.items[batch->job]
                              .result.outputs.items[batch->first_output + position.index];
            }
            VEC_PUSH(arena, attempt->bitcode[i], bitcode);
        }
    }
    return OUTCOME_DONE;
}
