/* The commands that look after the caches: cache, zero-stats, flush and keygen. */
#include "cache/remote/keys.h"
#include "daemon/cli/arguments.h"
#include "daemon/cli/daemons.h"
#include "lib/config/values.h"

#include <stdio.h>

static int ask_and_print(const struct invocation *invocation, struct words sockets,
                         struct admin_request request) {
    struct bytes output = bytes_of("");
    int r = daemons_ask(invocation, sockets, request, &output);
    fputs(bytes_to_text(invocation->diag->arena, output), stdout);
    return r < 0;
}

int command_cache(struct invocation *invocation) {
    static const char *names[] = {
        [ADMIN_TRIM] = "trim", [ADMIN_CLEAR] = "clear", [ADMIN_VERIFY] = "verify"};
    struct diag *diag = invocation->diag;
    struct words *arguments = &invocation->arguments;
    if (!arguments->count)
        return diag_error(diag, EXIT_USAGE,
                          "usage: offload-linkd cache trim [SIZE] | clear | verify");
    struct admin_request request = {0};
    while (request.action < COUNT_OF(names) &&
           !text_equal(arguments->items[0], names[request.action]))
        request.action++;
    if (request.action < COUNT_OF(names))
        arguments_shift(arguments);
    const char *size = request.action == ADMIN_TRIM ? arguments_shift(arguments) : NULL;
    const char *unit = size ? arguments_shift(arguments) : NULL;
    if (unit)
        size = text_format(diag->arena, "%s %s", size, unit);
    if (size && !value_parse_size(size, &request.size))
        return diag_error(diag, EXIT_USAGE,
                          "'%s' is not a size with its unit, such as 500M or 10 GiB", size);
    if (arguments_remain(*arguments, (struct words){names, COUNT_OF(names)}, diag))
        return EXIT_USAGE;
    return ask_and_print(invocation, daemons_sockets(invocation), request);
}

int command_zero_stats(struct invocation *invocation) {
    if (arguments_remain(invocation->arguments, WORDS("--user"), invocation->diag))
        return EXIT_USAGE;
    return ask_and_print(invocation, daemons_sockets(invocation),
                         (struct admin_request){ADMIN_ZERO_STATS});
}

/* Any of the daemons may have done some of this user's links. */
int command_flush(struct invocation *invocation) {
    if (arguments_remain(invocation->arguments, WORDS("--user"), invocation->diag))
        return EXIT_USAGE;
    struct words sockets = daemons_sockets(invocation);
    int status = 0;
    VEC_EACH (socket, sockets)
        status |= ask_and_print(invocation, WORDS(*socket), (struct admin_request){ADMIN_FLUSH});
    return status;
}

int command_keygen(struct invocation *invocation) {
    struct diag *diag = invocation->diag;
    const char *path = arguments_shift(&invocation->arguments);
    if (!path || invocation->arguments.count)
        return diag_error(diag, EXIT_USAGE, "usage: offload-linkd keygen PATH");
    if (keys_generate(path, diag) < 0)
        return 1;
    path = text_for_line(diag->arena, path);
    printf("Wrote %s, the SIGNING_KEY of machines that write. Keep it secret.\n"
           "Wrote %s.pub, for the TRUSTED_KEYS of machines that read.\n",
           path, path);
    return 0;
}
