/* JOB_MASK and JOB_RESTORE: the jobs before and after the compile of a unit with debug information.
 */
#include "daemon/worker/jobs/ptxas.h"
#include "daemon/worker/llvm/backend.h"
#include "lib/debug/restore.h"
#include "lib/inputs/format.h"

int execute_mask(struct execution *execution) {
    struct arena *arena = execution->diag->arena;
    struct debug_mask mask = {0};
    if (DECODE(arena, execution->parameters, codec_words, &mask.originals) < 0)
        return execution_refuse(execution);
    struct bytes_list slices = {0};
    int r = backend->mask(blobs_bytes(arena, execution->inputs), &mask, &slices, execution->diag);
    VEC_EACH (slice, slices)
        execution_add_output(execution, *slice);
    if (slices.count == execution->inputs.count)
        execution_add_output(execution, ENCODE(arena, debug_mask_code, &mask));
    return r;
}

int execute_restore(struct execution *execution) {
    struct arena *arena = execution->diag->arena;
    struct restore_parameters parameters = {0};
    struct debug_mask mask = {0};
    struct bytes_list inputs = blobs_bytes(arena, execution->inputs);
    if (DECODE(arena, execution->parameters, restore_parameters_code, &parameters) < 0 ||
        inputs.count < 2 || inputs.count > 3 ||
        DECODE(arena, inputs.items[0], debug_mask_code, &mask) < 0)
        return execution_refuse(execution);

    struct bytes *code = &inputs.items[1];
    bool is_ptx = format_of(*code) == FORMAT_OTHER;
    const char *unknown = (is_ptx ? debug_restore_ptx : debug_restore_object)(arena, &mask, code);
    if (!unknown && inputs.count == 3) {
        unknown = debug_restore_object(arena, &mask, &inputs.items[2]);
        VEC_PUSH(arena, execution->files, (struct side_file){DWO_FILE, inputs.items[2]});
    }
    if (unknown) {
        diag_add(execution->diag, "%s", unknown);
        return 0;
    }
    VEC_EACH (message, parameters.messages)
        diag_add(execution->diag, "%s", debug_mask_restore_message(arena, &mask, *message));
    int r = is_ptx ? ptxas_assemble(execution, &parameters.options, code) : 0;
    if (r < 0)
        return r;
    execution_add_output(execution, *code);
    return execution_list_undefined(execution);
}
