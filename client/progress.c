#include "client/progress.h"

#include "lib/base/clock.h"
#include "proto/messages.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { QUIET_US = 2000000 };

static uint64_t start_us;
static bool is_shown;

void progress_start(void) {
    start_us = clock_us(CLOCK_MONOTONIC);
}

void progress_show(struct bytes payload) {
    const char *terminal = getenv("TERM");
    struct progress progress = {0};
    struct winsize size;
    if (clock_us(CLOCK_MONOTONIC) - start_us < QUIET_US ||
        (terminal && text_equal(terminal, "dumb")) || ioctl(STDERR_FILENO, TIOCGWINSZ, &size) < 0 ||
        DECODE(NULL, payload, codec_progress, &progress) < 0)
        return;
    char line[80];
    snprintf(line, sizeof line, "offload-linkd: %u of %u units, about %u s left",
             progress.units_done, progress.units, progress.left_s);
    /* A line that wrapped could not be written over. */
    fprintf(stderr, "\r%.*s\033[K", size.ws_col - 1,
            progress.units_done < progress.units ? line : "offload-linkd: linking device code");
    is_shown = true;
}

void progress_erase(void) {
    if (is_shown)
        fputs("\r\033[K", stderr);
    is_shown = false;
}
