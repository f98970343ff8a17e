/* JOB_COMPILE: LTO and code generation, and for NVPTX the assembler. */
#include "daemon/worker/jobs/tools.h"
#include "daemon/worker/llvm/backend.h"
#include "lib/base/map.h"
#include "lib/inputs/format.h"
#include "lib/targets/target.h"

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

static int assemble_ptx(struct execution *execution, const struct codegen_options *options,
                        struct bytes *code) {
    struct diag *diag = execution->diag;
    struct words arguments = {0};
    WORDS_ADD(diag->arena, arguments, "-m64", "-c", "--gpu-name", options->arch, "--output-file",
              "unit.cubin", "unit.s");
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

static void keep(struct execution *execution, const struct codegen_options *options, size_t output,
                 const char *extension, struct bytes contents) {
    struct arena *arena = execution->diag->arena;
    if (options->keeps_temporaries)
        VEC_PUSH(
            arena, execution->files,
            (struct side_file){output ? text_format(arena, "%zu.%s", output, extension) : extension,
                               contents});
}

/* The daemon holds this list against its plan. One module may give several objects, which refer to
 * each other. */
static int list_undefined(struct execution *execution) {
    struct arena *arena = execution->diag->arena;
    struct words referred = {0}, undefined = {0};
    struct map known = {.arena = arena};
    VEC_EACH (object, execution->outputs) {
        struct summary summary = {0};
        int r = format_of(object->bytes) == FORMAT_ELF_OBJECT
                    ? execution_summarise(object->bytes, &summary, execution->diag)
                    : 0;
        if (r < 0)
            return r;
        VEC_EACH (symbol, summary.symbols) {
            if (symbol->binding >= BINDING_WEAK)
                map_add(&known, bytes_of(symbol->name));
            else
                VEC_PUSH(arena, referred, symbol->name);
        }
    }
    VEC_EACH (name, referred)
        if (map_add(&known, bytes_of(*name)))
            VEC_PUSH(arena, undefined, *name);
    VEC_PUSH(arena, execution->files,
             (struct side_file){UNDEFINED_FILE, ENCODE(arena, codec_words, &undefined)});
    return 0;
}

int execute_compile(struct execution *execution) {
    struct compile_parameters parameters = {0};
    const struct target *target = NULL;
    if (DECODE(execution->diag->arena, execution->parameters, compile_parameters_code,
               &parameters) < 0 ||
        !(target = target_find(parameters.options.triple)))
        return execution_refuse(execution);
    const struct codegen_options *options = &parameters.options;
    struct bytes_list outputs = {0};
    int r = backend->compile(&parameters, blobs_bytes(execution->diag->arena, execution->inputs),
                             &outputs, &execution->files, execution->diag);
    for (size_t i = 0; r == 0 && !options->emits_bitcode && i < outputs.count; i++) {
        if (target->family == TARGET_NVPTX)
            keep(execution, options, i, "s", outputs.items[i]);
        if (target->image_is_assembly)
            continue;
        if (target->family == TARGET_NVPTX)
            r = assemble_ptx(execution, options, &outputs.items[i]);
        keep(execution, options, i, "o", outputs.items[i]);
    }
    if (r < 0)
        return r;
    VEC_EACH (output, outputs)
        execution_add_output(execution, *output);
    return list_undefined(execution);
}
