#include "daemon/reports/history.h"

#include "lib/base/clock.h"

#include <string.h>

static struct digest key_of_baselines(struct arena *arena, uid_t user, uint64_t link_hash) {
    return digest_of(bytes_of(text_format(arena, "baselines %u %ju", user, (uintmax_t)link_hash)));
}

static struct digest key_of_ties(struct arena *arena, uid_t user, uint64_t link_hash,
                                 const char *target) {
    return digest_of(
        bytes_of(text_format(arena, "ties %u %ju %s", user, (uintmax_t)link_hash, target)));
}

/* The entry is a link's record with one image, which has only the units that have ties. */
static void save_ties(struct store *store, struct arena *arena, const struct digest *key,
                      const struct image_record *image) {
    struct image_record tied = {.tie_causes = image->tie_causes};
    VEC_EACH (unit, image->units) {
        if (!unit_keeps_kernels_together(unit))
            continue;
        struct unit_record found = {FROM_CACHE, .ties = unit->ties};
        VEC_EACH (kernel, unit->kernels)
            VEC_PUSH(arena, found.kernels,
                     (struct function_record){kernel->name, .source = kernel->source});
        VEC_PUSH(arena, tied.units, found);
    }
    if (!tied.units.count)
        return;
    struct link_record record = {.images = {&tied, 1, 1}};
    struct blob encoded = {ENCODE(arena, codec_link_record, &record)};
    store_save(store, key, &(struct job_result){.outputs = {&encoded, 1, 1}});
}

static void recall_ties(struct store *store, struct arena *arena, struct digest key,
                        struct image_record *image) {
    struct job_result kept;
    struct link_record record = {0};
    if (!store_load(store, arena, &key, &kept) || kept.outputs.count != 1 ||
        DECODE(arena, kept.outputs.items[0].bytes, codec_link_record, &record) < 0 ||
        record.images.count != 1)
        return;
    image->units = record.images.items[0].units;
    image->tie_causes = record.images.items[0].tie_causes;
    /* So that it stays in the cache for as long as the image does. */
    store_record(store, (struct counters){0}, (struct digests){&key, 1, 1});
}

/* A link that is a hit as a whole has no plan to compare the next with. So each link's is kept
 * as an entry too, for when a checkout or an undone edit brings that link back. */
static void compare_images(struct store *store, struct arena *arena, uid_t user,
                           const struct finished_link *link, struct baselines *baselines,
                           struct link_record *record) {
    uint64_t link_hash = link->provenances.link_hash ^ link->circumstances.toolchain_hash;
    struct digest key = key_of_baselines(arena, user, link_hash);
    bool was_planned = false;
    VEC_EACH (provenance, link->provenances)
        was_planned |= provenance->program != NULL;
    struct job_result kept;
    struct baselines recalled = {0};
    if (!was_planned && baselines->link_hash != link_hash &&
        store_load(store, arena, &key, &kept) && kept.outputs.count == 1 &&
        DECODE(arena, kept.outputs.items[0].bytes, codec_baselines, &recalled) == 0)
        baselines_restore(arena, baselines, recalled);

    VEC_EACH (provenance, link->provenances)
        VEC_PUSH(arena, record->images,
                 compare_image(arena, provenance, link->circumstances, baselines));
    /* Only a plan shows which kernels stay together, and an image that is a hit has none. */
    VEC_EACH (image, record->images) {
        struct digest ties_key = key_of_ties(arena, user, link_hash, image->target);
        if (image->was_planned)
            save_ties(store, arena, &ties_key, image);
        else
            recall_ties(store, arena, ties_key, image);
    }
    if (!was_planned)
        return;
    baselines->link_hash = link_hash;
    /* The output's other architectures may be other links', which change without this one. */
    struct baselines own = {.link_hash = link_hash};
    VEC_EACH (baseline, *baselines)
        VEC_EACH (provenance, link->provenances)
            if (text_equal(baseline->target, provenance->target))
                VEC_PUSH(arena, own, *baseline);
    struct blob encoded = {ENCODE(arena, codec_baselines, &own)};
    store_save(store, &key, &(struct job_result){.outputs = {&encoded, 1, 1}});
}

/* A failure says more than a delegation, and that more than a success. */
static int weight_of(enum ending ending) {
    return ending == ENDING_FAILED ? 2 : ending == ENDING_DELEGATED;
}

static void merge(struct arena *arena, struct link_record *record, struct link_record earlier) {
    VEC_APPEND(arena, earlier.images, record->images);
    record->images = earlier.images;
    record->device_ms += earlier.device_ms;
    if (weight_of(earlier.ending) > weight_of(record->ending)) {
        record->ending = earlier.ending;
        record->subject = earlier.subject;
        record->failed_delegation = earlier.failed_delegation;
    }
}

static bool update_history(struct store *store, struct arena *arena, uid_t user,
                           const struct finished_link *link) {
    const struct link_report *report = &link->report;
    struct history history = {0};
    struct baselines baselines = {0};
    if (store_load_history(store, arena, user, report->output, &history) &&
        DECODE(arena, history.baselines, codec_baselines, &baselines) < 0)
        baselines = (struct baselines){0};

    struct link_record record = {report->output,
                                 clock_us(CLOCK_REALTIME),
                                 ENDING_FAILED,
                                 report->subject,
                                 report->elapsed_ms,
                                 .run_id = report->run_id,
                                 .native_input = report->native_input};
    if (report->outcome == OUTCOME_DONE) {
        record.ending = ENDING_LINKED;
        record.host_ms = *report->subject ? link->host_ms : 0;
        compare_images(store, arena, user, link, &baselines, &record);
    } else if (report->outcome == OUTCOME_UNSUPPORTED && *report->stock_error) {
        record.subject = report->stock_error;
        record.failed_delegation = delegation_describe(arena, report->delegation, report->subject);
    } else if (report->outcome == OUTCOME_UNSUPPORTED) {
        record.ending = ENDING_DELEGATED;
        record.subject = delegation_describe(arena, report->delegation, report->subject);
    } else {
        record.subject = text_copy(arena, report->subject, strcspn(report->subject, "\n"));
    }
    struct link_record earlier = {0};
    bool is_same_run = record.run_id &&
                       DECODE(arena, history.record, codec_link_record, &earlier) == 0 &&
                       earlier.run_id == record.run_id;
    bool is_repeat = is_same_run && earlier.ending == record.ending &&
                     text_equal(earlier.subject, record.subject);
    if (is_same_run)
        merge(arena, &record, earlier);
    store_save_history(store, user, report->output,
                       (struct history){ENCODE(arena, codec_link_record, &record),
                                        ENCODE(arena, codec_baselines, &baselines)});
    return is_repeat;
}

bool history_record(struct store *store, struct arena *arena, uid_t user,
                    const struct finished_link *link) {
    if (!link->report.run_id)
        return update_history(store, arena, user, link);
    /* The driver starts its next link while we are still recording the last. */
    static pthread_mutex_t merging = PTHREAD_MUTEX_INITIALIZER;
    AUTO_LOCK(&merging);
    return update_history(store, arena, user, link);
}
