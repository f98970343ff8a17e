#include "daemon/toolchains/linker_files.h"

#include "daemon/toolchains/process_files.h"
#include "lib/args/response.h"
#include "lib/base/file.h"
#include "lib/base/loader.h"

#include <string.h>

enum { MAX_SCRIPT_BYTES = 64 << 10 };

#define LACKS_LIBRARY "cannot load its libraries in an empty environment"
#define OPAQUE_SCRIPT "is a script that may depend on its environment"

/* Package managers' scripts take options from variables, which a job has none of. */
static bool expands_only_its_arguments(const char *text) {
    for (const char *at = text; (at = strchr(at, '$')); at++)
        if (!at[1] || !strchr("@123456789", at[1]))
            return false;
    return !strchr(text, '`');
}

static const char *files_of_script(struct arena *arena, const char *script, struct words *files) {
    struct bytes contents;
    if (file_read_at_most(arena, script, MAX_SCRIPT_BYTES, &contents) < 0)
        return OPAQUE_SCRIPT;
    const char *text = (const char *)contents.data, *body = text + strcspn(text, "\n");
    bool is_shell = text_ends_with(text_copy(arena, text, (size_t)(body - text)), "sh");
    bool names_program = false;
    struct words words = response_split(arena, body);
    VEC_EACH (word, words) {
        const char *path = strchr(*word, '/');
        struct stat status;
        struct words libraries = {0};
        if (!path || stat(path, &status) < 0 || !S_ISREG(status.st_mode))
            continue;
        if (script_is_at(path))
            return OPAQUE_SCRIPT;
        if (file_is_executable(path) && !loader_list(arena, path, true, &libraries))
            return LACKS_LIBRARY;
        names_program |= file_is_executable(path);
        WORDS_ADD(arena, *files, path);
        words_append(arena, files, libraries);
    }
    return is_shell && names_program && expands_only_its_arguments(body) &&
                   !words_contain(words, ".") && !words_contain(words, "source")
               ? NULL
               : OPAQUE_SCRIPT;
}

const char *linker_files(struct arena *arena, const char *linker, struct words *ret_files) {
    *ret_files = (struct words){0};
    if (script_is_at(linker))
        return files_of_script(arena, linker, ret_files);
    return loader_list(arena, linker, true, ret_files) ? NULL : LACKS_LIBRARY;
}
