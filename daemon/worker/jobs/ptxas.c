/* Runs NVIDIA's assembler. */
#include "daemon/worker/jobs/tools.h"
#include "lib/debug/restore.h"

#include <string.h>
#include <unistd.h>

/* ptxas looks up the time and size of a source file unless its .file directive gives them. */
static struct bytes pin_source_files(struct arena *arena, struct bytes ptx) {
    static const char directive[] = "\n\t.file\t";
    struct buffer out = {.arena = arena};
    const uint8_t *rest = ptx.data, *end = ptx.data + ptx.size, *at;
    while ((at = memmem(rest, (size_t)(end - rest), directive, sizeof directive - 1)) &&
           (at = memchr(at + 1, '\n', (size_t)(end - at - 1)))) {
        buffer_append(&out, (struct bytes){rest, (size_t)(at - rest)});
        buffer_append(&out, bytes_of(at[-1] == '"' ? ", 1, 1" : ""));
        rest = at;
    }
    if (rest == ptx.data)
        return ptx;
    buffer_append(&out, (struct bytes){rest, (size_t)(end - rest)});
    return buffer_bytes(&out);
}

/* A unit may have nothing to describe, and ptxas would warn that it lacks debug information. */
static struct bytes without_idle_debug_target(struct arena *arena, struct bytes ptx,
                                              const char *arch) {
    const char *target = text_format(arena, "\n.target %s, debug\n", arch);
    const uint8_t *at = memmem(ptx.data, ptx.size, target, strlen(target));
    if (!at || debug_ptx_has_more_than_lines(ptx) || bytes_contain(ptx, "\n\t.loc\t"))
        return ptx;
    size_t end = (size_t)(at - ptx.data) + strlen(target) - 1;
    struct bytes pieces[] = {{ptx.data, end - strlen(", debug")}, {ptx.data + end, ptx.size - end}};
    return bytes_join(arena, (struct bytes_list){pieces, COUNT_OF(pieces)});
}

int ptxas_assemble(struct execution *execution, const struct codegen_options *options,
                   struct bytes *code) {
    struct diag *diag = execution->diag;
    struct words arguments = {0};
    WORDS_ADD(diag->arena, arguments, "-m64", "-c", "--gpu-name", options->arch, "--output-file",
              "unit.cubin", "unit.s");
    *code = without_idle_debug_target(diag->arena, *code, options->arch);
    /* ptxas refuses to optimise code that has full debug information. */
    bool has_debug_info =
        bytes_contain(*code, text_format(diag->arena, "\n.target %s, debug\n", options->arch));
    VEC_EACH (word, options->ptxas_args)
        if (!has_debug_info || !(text_starts_with(*word, "-O") || text_equal(*word, "-lineinfo") ||
                                 text_equal(*word, "-g")))
            VEC_PUSH(diag->arena, arguments, *word);
    if (has_debug_info)
        WORDS_ADD(diag->arena, arguments, "-O0", "-g");
    int r = scratch_write("unit.s", pin_source_files(diag->arena, *code), diag);
    if (r == 0)
        r = tool_run(execution, TOOL_PTXAS, arguments);
    if (r == 0)
        r = scratch_read("unit.cubin", code, diag);
    unlink("unit.cubin"); /* ThinLTO gives several outputs, and the next needs a file of its own */
    return r;
}
