/* The messages of one request, in order. Whoever detects a failure describes it once. */
#pragma once

#include "lib/base/text.h"

struct diag {
    struct arena *arena;
    struct words messages; /* without final line ends */
};

/* Adds "error: ...", and evaluates to `code`. */
#define diag_error(diag, code, ...) (diag_add(diag, "error: " __VA_ARGS__), (code))

__attribute__((format(printf, 2, 3))) void diag_add(struct diag *diag, const char *format, ...);

/* The first error without its severity, or else the first message, for putting in another. */
const char *diag_cause(const struct diag *diag);

/* Replaces the repeats of each message with a count on the first. Remarks are left alone: they come
 * as runs of lines about one function, which mean nothing apart. */
void diag_fold(struct diag *diag);

/* Prints the messages to standard error, and forgets them. */
void diag_print(struct diag *diag);
