#include "daemon/cli/terminal.h"

#include <stdlib.h>
#include <unistd.h>

bool terminal_is_smart(void) {
    const char *kind = getenv("TERM");
    return isatty(STDOUT_FILENO) && !(kind && text_equal(kind, "dumb"));
}

const char *styled(struct arena *arena, enum style style, const char *text) {
    const char *refusal = getenv("NO_COLOR");
    if ((refusal && *refusal) || !terminal_is_smart())
        return text;
    return text_format(arena, "\033[%dm%s\033[0m", style, text);
}

const char *counted(struct arena *arena, uint64_t count, const char *noun) {
    return text_format(arena, "%ju %s%s", (uintmax_t)count, noun, count == 1 ? "" : "s");
}
