/* A clang-linker-wrapper that does no device work: the floor for a link that changes nothing.
 * Clang puts the wrapper's options before --linker-path=, apart from the few dropped below. */
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool starts_with(const char *word, const char *prefix) {
    return strncmp(word, prefix, strlen(prefix)) == 0;
}

static bool is_trailing_option(const char *word) {
    return strcmp(word, "-compress") == 0 || strcmp(word, "--compress") == 0 ||
           starts_with(word, "--compression-level=") || starts_with(word, "--wrapper-jobs=");
}

int main(int argc, char **argv) {
    static const char linker_option[] = "--linker-path=";

    while (argc > 1 && is_trailing_option(argv[argc - 1]))
        argv[--argc] = NULL;
    for (int i = 1; i < argc; i++) {
        if (!starts_with(argv[i], linker_option))
            continue;
        argv[i] += strlen(linker_option);
        execv(argv[i], &argv[i]);
        perror(argv[i]);
        return 1;
    }
    (void)fprintf(stderr, "%s: no %s among the arguments\n", argv[0], linker_option);
    return 1;
}
