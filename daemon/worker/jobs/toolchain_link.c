/* JOB_TOOLCHAIN_LINK: runs a toolchain's own linker on the inputs. */
#include "daemon/worker/jobs/execute.h"
#include "daemon/worker/jobs/tools.h"
#include "lib/args/device_words.h"
#include "lib/inputs/file_references.h"

#include <errno.h>

int execute_toolchain_link(struct execution *execution) {
    struct diag *diag = execution->diag;
    struct words words = {0};
    if (!READ_PARAMETERS(execution, codec_words, &words))
        return execution_refuse(execution);
    int r = 0;
    for (size_t i = 0; r == 0 && i < execution->inputs.count; i++) {
        struct bytes input = execution->inputs.items[i].bytes;
        const char *name = text_format(diag->arena, DEVICE_INPUT_NAME, i);
        if (input_may_name_files(input)) {
            execution->failure = OUTCOME_UNSUPPORTED;
            return diag_error(diag, -EPERM, "%s, which may name other files to read", name);
        }
        r = scratch_write(name, input, diag);
    }
    enum tool linker = *execution->tools.paths[TOOL_LLD] ? TOOL_LLD : TOOL_NVLINK_WRAPPER;
    WORDS_ADD(diag->arena, words, "-o", "image");
    struct bytes image = {0};
    if (r == 0)
        r = tool_run(execution, linker, words);
    if (r == 0)
        r = scratch_read("image", &image, diag);
    execution_add_output(execution, image);
    return r;
}
