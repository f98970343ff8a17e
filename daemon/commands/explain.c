/* explain: finds a link's story. */
#include "daemon/commands/arguments.h"
#include "daemon/commands/daemons.h"
#include "daemon/commands/explain_views.h"
#include "lib/base/file.h"

/* Any of the daemons may have done it, so the latest story wins. */
static int find_story(const struct invocation *invocation, const char *output,
                      struct story *latest) {
    struct words sockets = daemons_sockets(invocation);
    VEC_EACH (socket, sockets) {
        struct bytes encoded = {0};
        struct story story = {0};
        int r = daemons_ask(invocation, WORDS(*socket),
                            (struct admin_request){ADMIN_EXPLAIN, .output = output}, &encoded);
        if (r < 0)
            return r;
        if (DECODE(invocation->diag->arena, encoded, story_code, &story) == 0 &&
            story.time_us > latest->time_us)
            *latest = story;
    }
    return 0;
}

int command_explain(struct invocation *invocation) {
    struct diag *diag = invocation->diag;
    struct words *arguments = &invocation->arguments;
    bool as_json = arguments_take(arguments, "--json"),
         lists_all = arguments_take(arguments, "--all");
    const char *output = arguments_shift(arguments);
    if (arguments_remain(*arguments, WORDS("--json", "--all", "--user"), diag))
        return EXIT_USAGE;
    struct story story = {0};
    if (find_story(invocation, output ? path_resolve_folder(diag->arena, output) : NULL, &story) <
        0)
        return 1;
    if (!story.time_us)
        return diag_error(diag, 1, "no link of %s is on record", output ? output : "yours");
    if (as_json)
        explain_print_json(diag->arena, &story);
    else
        explain_print_text(diag->arena, &story, lists_all);
    return 0;
}
