/* status: the report, for people or for machines. */
#include "daemon/cli/arguments.h"
#include "daemon/cli/daemons.h"
#include "daemon/cli/status_views.h"
#include "daemon/cli/terminal.h"

#include <stdio.h>
#include <unistd.h>

static void print_json(struct arena *arena, const json_t *report) {
    fputs((const char *)json_bytes(arena, report).data, stdout);
}

/* For --watch, so that a reader can tell where each report ends. */
static void print_json_line(struct arena *arena, const json_t *report) {
    (void)arena;
    json_dumpf(report, stdout, JSON_COMPACT);
}

typedef void status_view(struct arena *arena, const json_t *report);

static int show(struct invocation invocation, status_view *view, bool clears_screen) {
    AUTO_ARENA struct arena arena = {0};
    invocation.diag = &(struct diag){&arena};
    json_auto_t *report = NULL;
    int r = daemons_status(&invocation, daemons_sockets(&invocation), &report);
    if (clears_screen)
        fputs("\033[H\033[J", stdout);
    if (r == 0)
        view(&arena, report);
    diag_print(invocation.diag);
    return r;
}

int command_status(struct invocation *invocation) {
    struct words *arguments = &invocation->arguments;
    bool watches = arguments_take(arguments, "--watch");
    status_view *view = arguments_take(arguments, "--json")         ? print_json
                        : arguments_take(arguments, "--prometheus") ? status_print_metrics
                                                                    : status_print_screen;
    if (words_contain(*arguments, "--prometheus"))
        return diag_error(invocation->diag, EXIT_USAGE, "choose one of --json and --prometheus");
    if (arguments_remain(*arguments, WORDS("--watch", "--json", "--prometheus", "--user"),
                         invocation->diag))
        return EXIT_USAGE;
    if (!watches)
        return show(*invocation, view, false) < 0;
    setvbuf(stdout, NULL, _IOFBF, 1 << 16); /* so that the screen does not flicker */
    for (;; sleep(1)) {
        show(*invocation, view == print_json ? print_json_line : view,
             view != print_json && terminal_is_smart());
        if (puts("") < 0 || fflush(stdout) != 0)
            return 1;
    }
}
