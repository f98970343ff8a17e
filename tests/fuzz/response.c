/* The input is up to three response files, named a, b and c, with form feeds between them. */
#include "lib/args/response.h"

#include "lib/base/file.h"
#include "tests/fuzz/fuzz.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static void check_round_trip(struct arena *arena, const char *text) {
    struct words words = response_split(arena, text);
    struct words again = response_split(arena, response_quote(arena, words));
    REQUIRE(again.count == words.count);
    for (size_t i = 0; i < words.count; i++)
        REQUIRE(text_equal(again.items[i], words.items[i]));
}

static void check_expansion(char *text, struct diag *diag) {
    static const char *const names[] = {"a", "b", "c", NULL};
    for (const char *const *name = names; *name; name++) {
        unlink(*name); /* some file systems flush a file that is written over */
        REQUIRE(file_write(*name, bytes_of(text ? strsep(&text, "\f") : "")) == 0);
    }
    struct words words = {0};
    int r = response_expand(WORDS("@a"), &words, diag);
    REQUIRE((r < 0) == (diag->messages.count > 0));
    VEC_EACH (word, words)
        REQUIRE(**word != '@' || !text_is_one_of(*word + 1, names));
}

void fuzz_one(struct bytes input, struct diag *diag) {
    check_round_trip(diag->arena, bytes_to_text(diag->arena, input));

    /* Without slashes, no word can name a file outside the folder. */
    AUTO_CLOSE int previous = open(".", O_PATH | O_CLOEXEC);
    REQUIRE(previous >= 0 && chdir(fuzz_scratch_folder()) == 0);
    check_expansion(fuzz_text(diag->arena, input, "/"), diag);
    REQUIRE(fchdir(previous) == 0);
}
