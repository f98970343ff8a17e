#include "daemon/worker/llvm/results.h"

#include <string.h>

void results_add_message(struct results *results, const char *severity, const char *text) {
    size_t size = strlen(text);
    while (size && text[size - 1] == '\n')
        size--;
    diag_add(results->diag, "%s%s%.*s", severity ? severity : "", severity ? ": " : "", (int)size,
             text);
}

void results_add_output(struct results *results, struct bytes output) {
    VEC_PUSH(results->diag->arena, results->outputs, bytes_copy(results->diag->arena, output));
}
