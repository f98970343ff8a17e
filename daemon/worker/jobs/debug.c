/* JOB_MASK and JOB_RESTORE, which come before and after compiling a unit with debug information. */
#include "daemon/worker/jobs/execute.h"
#include "daemon/worker/jobs/tools.h"
#include "daemon/worker/llvm/backend.h"
#include "lib/debug/restore.h"
#include "lib/inputs/format.h"

int execute_mask(struct execution *execution) {
    struct arena *arena = execution->diag->arena;
    struct debug_mask mask = {0};
    if (!READ_PARAMETERS(execution, codec_words, &mask.originals))
        return execution_refuse(execution);
    struct results results = {execution->diag};
    int r = backend->mask(blobs_bytes(arena, execution->inputs), &mask, &results);
    VEC_EACH (slice, results.outputs)
        execution_add_output(execution, *slice);
    if (results.outputs.count == execution->inputs.count)
        execution_add_output(execution, ENCODE(arena, codec_debug_mask, &mask));
    return r;
}

int execute_restore(struct execution *execution) {
    struct arena *arena = execution->diag->arena;
    struct restore_parameters parameters = {0};
    struct debug_mask mask = {0};
    struct bytes_list inputs = blobs_bytes(arena, execution->inputs);
    if (!READ_PARAMETERS(execution, codec_restore_parameters, &parameters) || inputs.count < 2 ||
        inputs.count > 3 || DECODE(arena, inputs.items[0], codec_debug_mask, &mask) < 0)
        return execution_refuse(execution);

    struct bytes *code = &inputs.items[1];
    bool is_ptx = format_of(*code) == FORMAT_OTHER;
    const char *unknown = (is_ptx ? debug_restore_ptx : debug_restore_object)(arena, &mask, code);
    struct unit_report report = {.dwo = inputs.count == 3 ? inputs.items[2] : (struct bytes){0}};
    if (!unknown && report.dwo.size)
        unknown = debug_restore_object(arena, &mask, &report.dwo);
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
    return execution_report_unit(execution, report);
}
