#include "client/wrapper/shim.h"

#include "lib/base/file.h"
#include "proto/release.h"

#include <errno.h>
#include <string.h>

int shim_refuse(struct shim *shim, enum delegation reason, const char *subject) {
    shim->refusal = (struct refusal){true, reason, subject};
    return -ENOTSUP;
}

int shim_toolchain(struct shim *shim, struct toolchain_request *ret_toolchain) {
    const struct caller *caller = &shim->caller;
    if (!caller->version)
        shim->caller = caller_identify(shim->diag.arena, &shim->command, &shim->settings);
    if (!caller->version)
        return shim_refuse(shim, DELEGATED_TOOLCHAIN, caller->prefix);
    *ret_toolchain = (struct toolchain_request){
        .release = release_version,
        .llvm_major = caller->version->major,
        .llvm_library = caller->library,
        .llvm_identity = file_identity(shim->diag.arena, caller->library)};
    return 0;
}

const char *shim_output(const struct shim *shim) {
    const struct linker_line *host = &shim->command.host;
    return host->output ? host->output : host->is_microsoft ? "a.exe" : "a.out";
}

void shim_report(struct shim *shim, enum outcome outcome, const char *subject) {
    struct arena *arena = shim->diag.arena;
    uint32_t elapsed_ms = (uint32_t)((trace_now_us() - shim->trace.start_us) / 1000);
    if (!shim->command.dry_run)
        channel_report(&shim->channel, arena,
                       (struct link_report){outcome, shim->refusal.reason, .elapsed_ms = elapsed_ms,
                                            path_resolve_folder(arena, shim_output(shim)),
                                            subject});
}

int shim_write_file(struct shim *shim, const char *path, struct bytes contents) {
    int r = file_write(path, contents);
    return r < 0 ? diag_error(&shim->diag, -EIO, "cannot write %s: %s", path, strerror(-r)) : 0;
}

/* The names have parts from the inputs, which must not lead out of this folder. */
static int write_side_files(struct shim *shim, struct side_files files) {
    int r = 0;
    for (size_t i = 0; r == 0 && i < files.count; i++) {
        const char *name = text_format(shim->diag.arena, "%s%s", path_basename(shim_output(shim)),
                                       files.items[i].name);
        r = shim_write_file(shim, path_basename(name), files.items[i].bytes);
    }
    return r;
}

int shim_ask(struct shim *shim, enum frame_type type, struct bytes_list request,
             struct link_result *ret_result) {
    struct diag *diag = &shim->diag;
    struct link_reply reply = {0};
    int r = channel_request(&shim->channel, type, request, &reply, diag);
    if (r < 0)
        return r;
    words_append(diag->arena, &diag->messages, reply.messages);
    if (shim->prints_details)
        words_append(diag->arena, &diag->messages, reply.result.details);
    trace_add_jobs(&shim->trace, reply.spans);
    if (reply.report.outcome == OUTCOME_UNSUPPORTED)
        return shim_refuse(shim, reply.report.delegation, reply.report.subject);
    *ret_result = reply.result;
    r = write_side_files(shim, reply.result.files); /* a failure's are its reproducer */
    return reply.report.outcome == OUTCOME_DONE ? r : -EINVAL;
}
