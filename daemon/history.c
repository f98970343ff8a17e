#include "daemon/history.h"

#include "lib/base/clock.h"

void history_record(struct store *store, struct arena *arena, uid_t user,
                    const struct finished_link *link) {
    const struct link_report *report = &link->report;
    struct history history = {0};
    struct baselines baselines = {0};
    if (store_load_history(store, arena, user, report->output, &history) &&
        DECODE(arena, history.baselines, baselines_code, &baselines) < 0)
        baselines = (struct baselines){0};

    struct story story = {report->output, clock_us(CLOCK_REALTIME), ENDING_FAILED, report->subject,
                          report->elapsed_ms};
    if (report->outcome == LINK_SUCCEEDED) {
        story.ending = ENDING_LINKED;
        story.host_ms = link->host_ms;
        VEC_EACH (account, link->accounts)
            VEC_PUSH(arena, story.images,
                     compare_image(arena, account, link->circumstances, &baselines));
    } else if (report->outcome == LINK_DELEGATED) {
        story.ending = ENDING_DELEGATED;
        story.subject = delegation_describe(arena, report->delegation, report->subject);
    }
    store_save_history(store, user, report->output,
                       (struct history){ENCODE(arena, story_code, &story),
                                        ENCODE(arena, baselines_code, &baselines)});
}
