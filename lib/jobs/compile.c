/* JOB_COMPILE: LTO and code generation, and for NVPTX the assembler. */
#include "lib/jobs/tools.h"
#include "lib/llvm/backend.h"
#include "lib/targets/target.h"

#include <string.h>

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

static int assemble_ptx(struct execution *execution, const struct codegen_options *options,
                        struct bytes *code) {
    struct diag *diag = execution->diag;
    struct words arguments = {0};
    WORDS_ADD(diag->arena, arguments, "-m64", "-c", "--gpu-name", options->arch, "--output-file",
              "unit.cubin", "unit.s");
    words_append(diag->arena, &arguments, options->ptxas_args);
    int r = scratch_write("unit.s", pin_source_files(diag->arena, *code), diag);
    if (r == 0)
        r = tool_run(execution, CUDA_PTXAS, arguments);
    return r < 0 ? r : scratch_read("unit.cubin", code, diag);
}

int execute_compile(struct execution *execution) {
    struct compile_parameters parameters = {0};
    const struct target *target = NULL;
    if (DECODE(execution->diag->arena, execution->parameters, compile_parameters_code,
               &parameters) < 0 ||
        !(target = target_find(parameters.options.triple)))
        return execution_refuse(execution);
    int r = backend_compile(&parameters, execution->inputs, &execution->outputs, execution->diag);
    for (size_t i = 0; r == 0 && target->family == TARGET_NVPTX && i < execution->outputs.count;
         i++)
        r = assemble_ptx(execution, &parameters.options, &execution->outputs.items[i]);
    return r;
}
