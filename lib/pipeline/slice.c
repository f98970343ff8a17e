/* Has each module cut into the slices that the units need of it. */
#include "lib/pipeline/job_messages.h"
#include "lib/pipeline/steps.h"

/* A large module is sliced by several jobs at once, each reading about this many instructions. */
enum { SLICE_JOB_INSTRUCTIONS = 40000 };

/* The slices of one module that one job cuts. */
struct batch {
    uint32_t module;
    struct bytes_list recipes;
    uint64_t size;
};

struct place {
    uint32_t batch;
    uint32_t index;
};

struct slicing {
    VEC(struct batch) batches;
    VEC(struct place) places; /* for each slice of each unit, in order */
    uint32_t *open_batch;     /* for each module, its last batch's index plus 1 */
    struct map *known;        /* for each module, a recipe to the index of its place */
};

/* Units that need the same part of a module share one slice. */
static void request_slice(struct arena *arena, struct slicing *slicing,
                          const struct unit_slice *slice) {
    slicing->known[slice->module].arena = arena;
    uint32_t next = (uint32_t)slicing->places.count;
    uint32_t first = *map_at(&slicing->known[slice->module], slice->recipe, next);
    if (first < next) {
        VEC_PUSH(arena, slicing->places, slicing->places.items[first]);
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
    VEC_PUSH(arena, slicing->places, (struct place){*open - 1, (uint32_t)batch->recipes.count});
    VEC_PUSH(arena, batch->recipes, slice->recipe);
    batch->size += slice->size;
}

static enum outcome run_batches(struct image_link *link, const struct slicing *slicing,
                                struct jobs *jobs) {
    struct arena *arena = &link->attempt.slice_arena;
    struct module *modules = link->provenance.program->modules.items;
    VEC_EACH (batch, slicing->batches)
        VEC_PUSH(arena, *jobs,
                 (struct job){.kind = JOB_SLICE,
                              .parameters = ENCODE(arena, codec_bytes_list, &batch->recipes),
                              .inputs = {&modules[batch->module].blob, 1},
                              .cost = batch->size,
                              .defers_outputs = true});
    enum outcome outcome = link->pipeline->runner->run(link->pipeline->runner, arena, *jobs);
    for (size_t i = 0; outcome == OUTCOME_DONE && i < jobs->count; i++) {
        const struct batch *batch = &slicing->batches.items[i];
        outcome = job_pass_on(&jobs->items[i], &link->diag);
        if (outcome == OUTCOME_DONE && jobs->items[i].result.outputs.count != batch->recipes.count)
            outcome = diag_error(&link->diag, OUTCOME_FAILED, "a worker returned too few slices");
        if (outcome != OUTCOME_DONE)
            job_note_subject(link, text_format(&link->arena, "device code from %s",
                                               modules[batch->module].input->name));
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
    struct jobs jobs = {0};
    enum outcome outcome = run_batches(link, &slicing, &jobs);
    if (outcome != OUTCOME_DONE)
        return outcome;

    attempt->bitcode = ARENA_NEW(arena, struct blobs, attempt->units.count);
    for (size_t i = 0, next = 0; i < attempt->units.count; i++) {
        VEC_EACH (slice, attempt->units.items[i].slices) {
            struct blob bitcode = modules.items[slice->module].blob;
            if (next < slicing.places.count) {
                struct place place = slicing.places.items[next++];
                bitcode = jobs.items[place.batch].result.outputs.items[place.index];
            }
            VEC_PUSH(arena, attempt->bitcode[i], bitcode);
        }
    }
    return OUTCOME_DONE;
}
