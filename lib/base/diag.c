#include "lib/base/diag.h"

#include <stdio.h>

void diag_add(struct diag *diag, const char *format, ...) {
    struct buffer message = {.arena = diag->arena};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&message, format, arguments);
    va_end(arguments);
    VEC_PUSH(diag->arena, diag->messages, buffer_text(&message));
}

const char *diag_cause(const struct diag *diag) {
    VEC_EACH (message, diag->messages)
        if (text_starts_with(*message, "error: "))
            return text_after(*message, "error: ");
    return diag->messages.count ? diag->messages.items[0] : "unknown cause";
}

void diag_fold(struct diag *diag) {
    struct map repeats = {.arena = diag->arena};
    struct words distinct = {0};
    VEC_EACH (message, diag->messages)
        if (text_starts_with(*message, "remark: ") ||
            ++*map_at(&repeats, bytes_of(*message), 0) == 1)
            VEC_PUSH(diag->arena, distinct, *message);
    VEC_EACH (message, distinct) {
        uint32_t count = map_get(&repeats, bytes_of(*message));
        if (count != MAP_ABSENT && count > 1)
            *message = text_format(diag->arena, "%s (%u times)", *message, count);
    }
    diag->messages = distinct;
}

void diag_print(struct diag *diag) {
    static const char *const severities[] = {"error: ", "warning: ", "note: ", NULL};
    VEC_EACH (message, diag->messages)
        fprintf(stderr, "%s%s\n",
                text_starts_with_one_of(*message, severities) ? "offload-linkd: " : "",
                text_for_terminal(diag->arena, *message));
    diag->messages.count = 0;
}
