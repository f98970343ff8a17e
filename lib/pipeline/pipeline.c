/* The steps of a link, from top to bottom. */
#include "lib/pipeline/pipeline.h"

#include "lib/pipeline/gather.h"
#include "lib/pipeline/shortcut.h"
#include "lib/pipeline/steps.h"

#include <pthread.h>
#include <string.h>

/* Each has a thread. Real programs have some dozens at most. */
enum { MAX_IMAGES = 256 };

/* Only the unsplit link's verdict counts, since it may optimise the trouble away. */
static bool fall_back_to_one_module(struct image_link *link, enum outcome outcome) {
    if (!image_is_split(link) || (outcome != OUTCOME_FAILED && outcome != OUTCOME_CRASHED))
        return false;
    link->retry_cause = link->diag.messages;
    link->late.unsplit_reason = UNITS_DID_NOT_LINK;
    link->is_particular = true;
    return true;
}

/* ptxas fits a function to its callers' launch bounds only if it sees them. */
static bool fall_back_to_one_pointer_unit(struct image_link *link, enum outcome outcome) {
    if (outcome != OUTCOME_FAILED || !link->attempt.addressed.count ||
        !strstr(words_join(&link->arena, link->diag.messages, "\n"), "max regcount"))
        return false;
    link->late.pointer_veto = text_format(
        &link->arena, "a function needs more registers than a kernel's launch bounds allow (%s)",
        diag_cause(&link->diag));
    link->was_replanned = true;
    return true;
}

/* Nearly every link goes through the loop once. */
static enum outcome link_image(struct image_link *link) {
    enum outcome outcome = step_summarise(link);
    if (outcome != OUTCOME_DONE)
        return outcome;
    for (;; link->diag.messages = (struct words){0}) {
        outcome = step_resolve(link);
        if (outcome != OUTCOME_DONE || !link->provenance.program->modules.count)
            return outcome;
        step_plan(link);
        outcome = step_slice(link);
        if (outcome == OUTCOME_DONE)
            outcome = step_mask(link);
        if (outcome == OUTCOME_DONE && !link->attempt.needs_real_values)
            outcome = step_compile(link);
        if (outcome == OUTCOME_DONE)
            outcome = step_restore(link);
        if (outcome == OUTCOME_DONE && link->attempt.needs_real_values)
            continue;
        if (outcome == OUTCOME_DONE)
            outcome = step_report_units(link);
        if (outcome == OUTCOME_DONE && !(step_check_references(link) && step_gather_needs(link)))
            continue;
        if (outcome == OUTCOME_DONE)
            outcome = step_link_objects(link);
        if (outcome == OUTCOME_DONE && link->attempt.lacks_needs)
            continue;
        if (!fall_back_to_one_pointer_unit(link, outcome) &&
            !fall_back_to_one_module(link, outcome))
            return outcome;
    }
}

static void *link_image_on_thread(void *argument) {
    struct image_link *link = argument;
    if (shortcut_recall_image(link))
        return NULL;
    link->outcome = link_image(link);
    arena_clear(&link->attempt.slice_arena);
    arena_clear(&link->attempt.arena);
    return NULL;
}

static enum outcome link_images(struct program_link *link) {
    struct image_links images = link->images;
    pthread_t threads[MAX_IMAGES] = {0};
    bool has_thread[MAX_IMAGES] = {0};
    for (size_t i = images.count; i-- > 0;) {
        has_thread[i] =
            i > 0 && pthread_create(&threads[i], NULL, link_image_on_thread, &images.items[i]) == 0;
        if (!has_thread[i])
            link_image_on_thread(&images.items[i]);
    }
    for (size_t i = 0; i < images.count; i++)
        if (has_thread[i])
            pthread_join(threads[i], NULL);
    return gather_images(link);
}

enum outcome pipeline_link(const struct pipeline *pipeline, struct image_requests requests,
                           struct wrap_options *options, struct link_result *ret_result,
                           struct diag *diag) {
    if (requests.count > MAX_IMAGES)
        return diag_error(diag, OUTCOME_FAILED, "a link is limited to %d device architectures",
                          MAX_IMAGES);
    struct program_link link = gather_requests(pipeline, requests, options, diag);
    enum outcome outcome = OUTCOME_DONE;
    if (!shortcut_recall_program(&link)) {
        outcome = link_images(&link);
        if (outcome == OUTCOME_DONE && !link.returns_images)
            outcome = step_wrap(pipeline->runner, options, link.result.images, &link.result, diag);
        if (outcome == OUTCOME_DONE)
            shortcut_remember(&link);
        gather_release_images(&link);
    }
    if (outcome == OUTCOME_DONE)
        *ret_result = link.result;
    return outcome;
}

enum outcome pipeline_wrap(const struct pipeline *pipeline, const struct wrap_options *options,
                           struct device_images images, struct link_result *ret_result,
                           struct diag *diag) {
    VEC_EACH (image, images)
        image->parts.items[0] = pipeline->runner->identify(image->parts.items[0].bytes);
    return step_wrap(pipeline->runner, options, images, ret_result, diag);
}
