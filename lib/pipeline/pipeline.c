/* The steps of a link, from top to bottom. */
#include "lib/pipeline/pipeline.h"

#include "lib/pipeline/gather.h"
#include "lib/pipeline/shortcut.h"
#include "lib/pipeline/steps.h"

#include <pthread.h>
#include <string.h>

/* Each has a thread. Real programs have some dozens at most. */
enum { MAX_IMAGES = 256 };

/* Nearly every link has one plan. After this many, a program is compiled as one module. Its only
 * findings are then for archive members, and those run out. */
enum { MAX_PLANS = 8 };

static void drop_attempt(struct image_link *link) {
    arena_clear(&link->attempt.slice_arena);
    arena_clear(&link->attempt.arena);
    link->attempt = (struct attempt){0};
}

/* Runs the steps until one fails or adds a finding. */
static enum outcome try_plan(struct image_link *link) {
    static link_step *const steps[] = {
        step_resolve, step_plan,         step_slice,        step_mask,
        step_compile, step_restore,      step_report_units, step_check_references,
        step_settle,  step_link_objects,
    };
    size_t known = link->findings.count;
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        enum outcome outcome = steps[i](link);
        if (outcome != OUTCOME_DONE || link->findings.count > known ||
            !link->provenance.program->modules.count)
            return outcome;
    }
    return OUTCOME_DONE;
}

/* A failure of units is a finding too. Only the whole program's verdict counts, since stock might
 * optimise the trouble away. */
static void learn_from_failure(struct image_link *link, enum outcome outcome) {
    if (!link->attempt.plan || outcome == OUTCOME_DONE || outcome >= OUTCOME_UNSUPPORTED)
        return;
    link->retry_cause = link->diag.messages;
    link->stores_no_shortcut = true;
    findings_add(&link->findings, (struct finding){FINDING_ONE_MODULE, UNITS_DID_NOT_LINK});
}

/* For the counter `links.replanned`. It leaves out what shows before compiling, a unit that cannot
 * be masked, and the retry as one module, which has its own counter. */
static bool counts_as_replanning(const struct image_link *link, size_t known) {
    struct findings latest = {link->findings.items + known, link->findings.count - known};
    return findings_first(&latest, FINDING_WANTED_NAME) ||
           (link->attempt.compiled.count && !findings_first(&latest, FINDING_CANNOT_MASK) &&
            !findings_first(&latest, FINDING_ONE_MODULE));
}

static enum outcome link_image(struct image_link *link) {
    enum outcome outcome = step_summarise(link);
    for (int plans = 1; outcome == OUTCOME_DONE; plans++) {
        size_t known = link->findings.count;
        outcome = try_plan(link);
        learn_from_failure(link, outcome);
        if (link->findings.count == known)
            break;
        if (plans == MAX_PLANS)
            findings_add(&link->findings,
                         (struct finding){FINDING_ONE_MODULE,
                                          "compiling kept showing what no plan had foreseen"});
        link->was_replanned |= counts_as_replanning(link, known);
        link->diag.messages = (struct words){0};
        outcome = OUTCOME_DONE;
        drop_attempt(link);
    }
    drop_attempt(link);
    return outcome;
}

static void *link_image_on_thread(void *argument) {
    struct image_link *link = argument;
    if (!shortcut_recall_image(link))
        link->outcome = link_image(link);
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
