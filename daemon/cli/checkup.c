#include "daemon/cli/checkup.h"

#include "daemon/cli/terminal.h"

#include <stdio.h>
#include <string.h>

void checkup_report(struct checkup *checkup, enum finding finding, const char *subject,
                    const char *detail, const char *remedy) {
    static const struct {
        enum style style;
        const char *word;
    } marks[] = {{STYLE_GREEN, "ok  "}, {STYLE_YELLOW, "warn"}, {STYLE_RED, "FAIL"}};
    printf("%s  %-11s %s\n", styled(checkup->arena, marks[finding].style, marks[finding].word),
           subject, text_for_line(checkup->arena, detail));
    if (finding != FINDING_FINE)
        printf("%18s%s\n", "", text_for_line(checkup->arena, remedy));
    fflush(stdout);
    checkup->failures += finding == FINDING_FAILURE;
}

const char *checkup_message(struct checkup *checkup) {
    struct words *messages = &checkup->invocation->diag->messages;
    const char *first = messages->count ? messages->items[0] : ": it failed";
    messages->count = 0;
    return strstr(first, ": ") + 2;
}
