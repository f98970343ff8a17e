/* Stands in for libFuzzer: gives a target each file of a corpus folder. */
#include "lib/base/file.h"
#include "tests/fuzz/fuzz.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void fuzz_note_undecodable(void) {
    fputs("This seed does not decode. Write it again in today's encoding.\n", stderr);
    exit(1);
}

static void replay(const char *folder, const char *name) {
    AUTO_ARENA struct arena arena = {0};
    struct bytes input;
    fprintf(stderr, "%s\n", name);
    REQUIRE(file_read(&arena, text_format(&arena, "%s/%s", folder, name), &input) == 0);
    /* With nothing after it, so that a sanitizer sees a read past its end. */
    uint8_t *exact = memcpy(ARENA_NEW(&arena, uint8_t, input.size), input.data, input.size);
    LLVMFuzzerTestOneInput(exact, input.size);
}

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

int main(int argc, char **argv) {
    struct dirent **entries;
    int count = argc == 2 ? scandir(argv[1], &entries, is_visible, alphasort) : -1;
    if (count <= 0) {
        fprintf(stderr, "%s: expected a folder with at least one input\n", argv[0]);
        return 1;
    }
    for (int i = 0; i < count; i++) {
        replay(argv[1], entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return 0;
}
