#include "lib/config/lines.h"

#include "lib/base/file.h"

#include <errno.h>
#include <string.h>

enum { MAX_BYTES = 1 << 20 };

int lines_read(const char *path, struct words *ret_lines, struct diag *diag) {
    struct bytes contents;
    int r = file_read_at_most(diag->arena, path, MAX_BYTES, &contents);
    if (r < 0)
        return diag_error(diag, r, "cannot read %s: %s", path,
                          r == -EFBIG ? "it is limited to 1 MiB" : strerror(-r));
    const char *text = (const char *)contents.data;
    if (strlen(text) != contents.size)
        return diag_error(diag, -EINVAL, "%s has NUL bytes; save it as UTF-8", path);
    text = text_after_mark(text);
    struct words lines = {0};
    while (*text) {
        size_t size = strcspn(text, "\r\n");
        VEC_PUSH(diag->arena, lines, text_copy(diag->arena, text, size));
        text += size + (text[size] != 0) + text_starts_with(text + size, "\r\n");
    }
    *ret_lines = lines;
    return 0;
}
