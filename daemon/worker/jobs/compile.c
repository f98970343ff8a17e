/* JOB_COMPILE: LTO and code generation, and for NVPTX the assembler. */
#include "daemon/worker/jobs/ptxas.h"
#include "daemon/worker/llvm/backend.h"
#include "lib/debug/restore.h"
#include "lib/images/amdgpu_metadata.h"
#include "lib/images/usage.h"
#include "lib/targets/target.h"

#include <errno.h>

static void keep(struct execution *execution, const struct codegen_options *options, size_t output,
                 const char *extension, struct bytes contents) {
    struct arena *arena = execution->diag->arena;
    if (options->keeps_temporaries)
        VEC_PUSH(
            arena, execution->files,
            (struct side_file){output ? text_format(arena, "%zu.%s", output, extension) : extension,
                               contents});
}

/* A kernel with too little for its callees would fail on the GPU without a word. */
static int check_resources(struct execution *execution, const struct compile_parameters *parameters,
                           struct bytes object) {
    struct diag *diag = execution->diag;
    struct amdgpu_metadata metadata = {.listed = {.arena = diag->arena}};
    struct elf_edit edit;
    struct call_report calls;
    if (!call_report_read(diag->arena, execution->files, &calls) ||
        !elf_edit_open(diag->arena, object, &edit) ||
        !amdgpu_metadata_take(&metadata, &edit, (struct words){0}))
        return diag_error(diag, -EBADMSG, "cannot read the resources of a unit's kernels");
    const char *kernel = usage_find_short_kernel(diag->arena, parameters->options.arch,
                                                 usage_of_amdgpu_metadata(diag->arena, &metadata),
                                                 calls.indirect_callers, &parameters->pointers);
    return kernel
               ? diag_error(diag, -EINVAL, "the kernel %s has less than its callees need", kernel)
               : 0;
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
        if (target->image_is_assembly || (target->family == TARGET_NVPTX && parameters.is_masked &&
                                          debug_ptx_has_more_than_lines(outputs.items[i])))
            continue;
        if (target->family == TARGET_NVPTX)
            r = ptxas_assemble(execution, options, &outputs.items[i]);
        if (parameters.pointers.calls_other_units)
            r = check_resources(execution, &parameters, outputs.items[i]);
        keep(execution, options, i, "o", outputs.items[i]);
    }
    if (r < 0)
        return r;
    VEC_EACH (output, outputs)
        execution_add_output(execution, *output);
    return execution_list_undefined(execution);
}
