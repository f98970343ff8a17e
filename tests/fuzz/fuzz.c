#include "tests/fuzz/fuzz.h"

#include "lib/base/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_ARENA struct arena arena = {0};
    fuzz_one((struct bytes){data, size}, &(struct diag){.arena = &arena});
    return 0;
}

void fuzz_fail(const char *file, int line, const char *condition) {
    fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, condition);
    abort();
}

/* replay.c has its own. */
__attribute__((weak)) void fuzz_note_undecodable(void) {}

bool fuzz_is_inside(struct bytes part, struct bytes whole) {
    return !part.size ||
           bytes_range(whole, (uintptr_t)part.data - (uintptr_t)whole.data, part.size, &part);
}

char *fuzz_text(struct arena *arena, struct bytes input, const char *banned) {
    char *text = bytes_to_text(arena, input);
    for (size_t i = 0; i < input.size; i++)
        if (strchr(banned, text[i]))
            text[i] = '_';
    return text;
}

static const char *scratch;

static void remove_scratch(void) {
    file_remove_tree(scratch);
}

const char *fuzz_scratch_folder(void) {
    static char pattern[] = "/tmp/offload-linkd-fuzz-XXXXXX";
    if (!scratch) {
        scratch = mkdtemp(pattern);
        REQUIRE(scratch && atexit(remove_scratch) == 0);
    }
    return scratch;
}
