/* Decides which wave runs when. A GPU promises no order between barriers, so a race must get its
 * chance to show. A few work-groups are resident at once and take turns, and each orders its waves
 * in one of three manners. The manner goes by the seed plus the work-group's number, so three
 * seeds in a row try every work-group in every manner. */

#include <stdlib.h>

#include "base/random.h"
#include "base/stop.h"
#include "device/wave.h"

enum manner {
    FIRST_TO_LAST, /* Each wave runs to the next barrier before the one after it moves. */
    LAST_TO_FIRST,
    INTERLEAVED, /* A wave at random runs a few instructions. */
    MANNERS
};

/* Even a long turn ends, since a wave may be spinning on a lock that another holds. */
enum { RESIDENT_GROUPS = 3, LONG_TURN = 20000, LONGEST_SHORT_TURN_LOG2 = 8 };
enum { USUAL_STEP_LIMIT = 100000000 };

struct group {
    struct wave *waves;
    unsigned count;
    unsigned next; /* Whose turn it is, counted from the end at which the manner starts. */
    enum manner manner;
    uint64_t steps_left;
    bool is_running;
};

/* A wave's registers are large, so the resident work-groups keep theirs from launch to launch. */
static struct wave all_waves[RESIDENT_GROUPS][1024 / 32];

static struct group make_group(struct dispatch *dispatch, struct wave *waves) {
    uint8_t *lds = allocate(dispatch->lds_bytes, 1);
    for (unsigned i = 0; i < dispatch->waves_per_group; i++) {
        waves[i].dispatch = dispatch;
        waves[i].lds = lds;
        waves[i].stacks = reallocate(waves[i].stacks, LANES, dispatch->stack_bytes + 1);
    }
    return (struct group){waves, dispatch->waves_per_group};
}

static uint64_t step_limit(void) {
    return setting("EMULATE_STEPS", USUAL_STEP_LIMIT);
}

static void start_group(struct group *group, const struct dispatch *dispatch, uint64_t number) {
    const uint32_t *groups = dispatch->launch->groups;
    uint32_t id[3] = {(uint32_t)(number % groups[0]), (uint32_t)(number / groups[0] % groups[1]),
                      (uint32_t)(number / groups[0] / groups[1])};
    fill_with_garbage(group->waves->lds, dispatch->lds_bytes);
    for (unsigned i = 0; i < group->count; i++)
        wave_start(&group->waves[i], id, i);
    group->next = 0;
    group->manner = (random_seed() + number) % MANNERS;
    group->steps_left = step_limit();
    group->is_running = true;
}

/* Returns NULL if every wave has ended or is at the barrier. */
static struct wave *choose_wave(struct group *group) {
    if (group->manner == INTERLEAVED)
        group->next = random_below(group->count);
    for (unsigned tried = 0; tried < group->count; tried++) {
        unsigned place = group->next++ % group->count;
        struct wave *wave =
            &group->waves[group->manner == LAST_TO_FIRST ? group->count - 1 - place : place];
        if (wave->state == WAVE_READY || wave->state == WAVE_SLEEPING)
            return wave;
    }
    return NULL;
}

/* A barrier does not wait for waves that have ended. Returns false if all have. */
static bool release_barrier(struct group *group) {
    bool any_waited = false;
    for (unsigned i = 0; i < group->count; i++)
        if (group->waves[i].state == WAVE_AT_BARRIER) {
            group->waves[i].state = WAVE_READY;
            any_waited = true;
        }
    group->next = 0;
    return any_waited;
}

static void take_turn(struct group *group) {
    struct wave *wave = choose_wave(group);
    if (!wave) {
        group->is_running = release_barrier(group);
        return;
    }
    unsigned turn = LONG_TURN;
    if (group->manner == INTERLEAVED)
        turn = 1 + random_below(1u << random_below(LONGEST_SHORT_TURN_LOG2 + 1));
    wave->state = WAVE_READY;
    unsigned steps = wave_run(wave, turn);
    if (steps > group->steps_left)
        gpu_fault("a deadlock or an endless loop: a work-group has run %lu instructions, which is "
                  "the limit EMULATE_STEPS",
                  step_limit());
    group->steps_left -= steps;
    whereabouts.location = NULL;
}

void dispatch_schedule(struct dispatch *dispatch) {
    const uint32_t *groups = dispatch->launch->groups;
    uint64_t total = (uint64_t)groups[0] * groups[1] * groups[2], started = 0;
    size_t count = smaller(total, RESIDENT_GROUPS);
    struct group resident[RESIDENT_GROUPS];
    for (size_t i = 0; i < count; i++)
        resident[i] = make_group(dispatch, all_waves[i]);

    for (bool is_busy = true; is_busy;) {
        is_busy = false;
        for (size_t i = 0; i < count; i++) {
            if (!resident[i].is_running && started < total)
                start_group(&resident[i], dispatch, started++);
            if (resident[i].is_running) {
                take_turn(&resident[i]);
                is_busy = true;
            }
        }
    }
    for (size_t i = 0; i < count; i++)
        free(resident[i].waves->lds);
}
