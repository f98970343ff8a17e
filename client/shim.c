#include "client/shim.h"

#include "client/stock.h"
#include "lib/base/file.h"
#include "lib/base/process.h"
#include "proto/release.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DEFAULT_GRANULARITY_US = 500 };

void shim_init(struct shim *shim, struct arena *arena, struct words arguments) {
    *shim = (struct shim){
        .arguments = arguments,
        .channel = {.settings = &shim->settings, .fd = -1},
        .trace = {.start_us = trace_now_us(), .granularity_us = DEFAULT_GRANULARITY_US},
        .is_checkup = getenv(CHECKUP_VARIABLE),
        .diag = {.arena = arena}};
}

int shim_refuse(struct shim *shim, enum delegation reason, const char *subject) {
    shim->refusal = (struct refusal){true, reason, subject};
    return -ENOTSUP;
}

int shim_refuse_as_wrapper(struct shim *shim, enum delegation reason, const char *subject) {
    shim->refusal = (struct refusal){true, reason, subject, true};
    return -ENOTSUP;
}

int shim_toolchain(struct shim *shim, struct toolchain_request *ret_toolchain) {
    const struct caller *caller = &shim->caller;
    if (!caller->worker_major)
        return shim_refuse(shim, DELEGATED_TOOLCHAIN, caller->prefix);
    *ret_toolchain = (struct toolchain_request){
        .release = release_version,
        .llvm_major = caller->worker_major,
        .llvm_library = caller->llvm_file,
        .added = caller->added,
        .llvm_identity = file_identity(shim->diag.arena, caller->llvm_file),
        .is_checkup = shim->is_checkup};
    return 0;
}

int shim_find_tools(struct shim *shim, uint32_t needed, const char *cuda_path,
                    struct toolchain_request *toolchain) {
    struct tool_paths *tools = &toolchain->tools;
    for (size_t i = 0; i < TOOL_COUNT && !shim->command.dry_run; i++) {
        if (!(needed & TOOL_BIT(i)) || tools->paths[i])
            continue;
        tools->paths[i] =
            tool_find(shim->diag.arena, tool_table[i].is_nvidias ? cuda_path : shim->caller.prefix,
                      tool_table[i].name);
        if (!tools->paths[i])
            return diag_error(&shim->diag, -ENOENT, "cannot find %s; put it on PATH%s",
                              tool_table[i].name,
                              tool_table[i].is_nvidias ? ", or use --cuda-path" : "");
        toolchain->tool_identities[i] = file_identity(shim->diag.arena, tools->paths[i]);
    }
    return 0;
}

/* Returns true if this run of the driver has reported the same already. */
static bool report(struct shim *shim, enum outcome outcome, const char *subject,
                   const char *stock_error) {
    struct arena *arena = shim->diag.arena;
    uint32_t elapsed_ms = (uint32_t)((trace_now_us() - shim->trace.start_us) / 1000);
    return !shim->command.dry_run && !shim->is_checkup &&
           channel_report(&shim->channel, arena,
                          (struct link_report){outcome, shim->refusal.reason,
                                               .elapsed_ms = elapsed_ms,
                                               path_resolve_folder(arena, shim->output), subject,
                                               shim->run_id, shim->native_input, stock_error});
}

void shim_report(struct shim *shim, enum outcome outcome, const char *subject) {
    report(shim, outcome, subject, NULL);
}

void shim_leave_receipt(struct shim *shim, enum receipt_kind kind) {
    struct arena *arena = shim->diag.arena;
    const char *detail =
        kind == RECEIPT_DELEGATED
            ? delegation_describe(arena, shim->refusal.reason, shim->refusal.subject)
            : shim->native_input;
    if (!shim->command.dry_run)
        receipt_leave(arena,
                      (struct receipt){kind, shim->product, shim->output, detail ? detail : ""});
}

void shim_report_refusal(struct shim *shim, const char *tool) {
    static const char *const remedies[DELEGATION_COUNT] = {
        [DELEGATED_TOOLCHAIN] = "offload-linkd doctor shows what each toolchain gets",
        [DELEGATED_OPTION] = "leave that option out to have it cached",
        [DELEGATED_INPUT] = "change that input to have it cached",
        [DELEGATED_FAULT] = "see offload-linkd doctor",
    };
    struct arena *arena = shim->diag.arena;
    struct refusal refusal = shim->refusal;
    shim_leave_receipt(shim, RECEIPT_DELEGATED);
    bool is_repeat = report(shim, OUTCOME_UNSUPPORTED, refusal.subject, NULL);
    const char *remedy = remedies[refusal.reason];
    if (refusal.is_wrappers && shim->caller.prefix && !shim->caller.worker_major)
        remedy = text_format(
            arena, "its linker was given no GPU bitcode, so compile with -foffload-lto, or %s",
            text_for_line(arena, added_remedy(arena, shim->caller.clang)));
    shim->diag.messages.count = 0;
    if (shim->command.verbose || (shim->settings.notices && !is_repeat))
        diag_add(&shim->diag, "note: handing this link to the stock %s: %s; %s", tool,
                 text_for_line(arena, delegation_describe(arena, refusal.reason, refusal.subject)),
                 remedy);
}

static int stock_command(struct shim *shim, const char *name, struct words arguments,
                         struct words *ret_command) {
    struct diag *diag = &shim->diag;
    const char *tool = text_equal(name, WRAPPER_NAME)
                           ? stock_wrapper(diag->arena, &shim->settings, &shim->command)
                           : stock_tool(diag->arena, &shim->settings, name);
    if (!tool)
        return diag_error(diag, -ENOENT,
                          "this needs the stock %s, which is neither beside %s nor on PATH; "
                          "install it, or set OFFLOAD_LINKD_LLVM_DIR",
                          name, shim->caller.clang ? shim->caller.clang : "clang");
    *ret_command = (struct words){0};
    WORDS_ADD(diag->arena, *ret_command, tool);
    words_append(diag->arena, ret_command, arguments);
    return 0;
}

int shim_exec_stock_tool(struct shim *shim, const char *name, struct words arguments) {
    struct diag *diag = &shim->diag;
    struct words command = {0};
    int r = stock_command(shim, name, arguments, &command);
    if (r != 0)
        return r;
    diag_print(diag);
    setenv(TRIED_TOOL_VARIABLE, command.items[0], true);
    execv(command.items[0], process_argv(diag->arena, command));
    return diag_error(diag, -ENOEXEC, "cannot run '%s': %s", command.items[0], strerror(errno));
}

/* A signal that ends us must end the tool too, as it would have if we had become the tool. */
static _Noreturn void be_stock_tool(struct shim *shim, pid_t parent, const char *name,
                                    struct words arguments) {
    if (prctl(PR_SET_PDEATHSIG, SIGTERM) < 0 || getppid() == parent)
        shim_exec_stock_tool(shim, name, arguments);
    diag_print(&shim->diag);
    _exit(1);
}

static _Noreturn void end_with(int status) {
    if (WIFSIGNALED(status)) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0}); /* ours could overwrite the tool's */
        signal(WTERMSIG(status), SIG_DFL);
        raise(WTERMSIG(status));
    }
    exit(WIFEXITED(status) ? WEXITSTATUS(status) : 1);
}

int shim_hand_over(struct shim *shim, const char *name, struct words arguments) {
    struct arena *arena = shim->diag.arena;
    diag_print(&shim->diag);
    /* A daemon does not stop while a link is connected, and the tool may take hours. */
    bool was_recorded = channel_close(&shim->channel);
    pid_t self = getpid(), tool = was_recorded ? fork() : -1;
    if (tool < 0)
        return shim_exec_stock_tool(shim, name, arguments);
    if (tool == 0)
        be_stock_tool(shim, self, name, arguments);
    /* The daemon adds up the times of one run's reports. */
    if (shim->run_id)
        shim->trace.start_us = trace_now_us();
    int status = 0;
    while (waitpid(tool, &status, 0) < 0)
        if (errno != EINTR)
            return diag_error(&shim->diag, -ECHILD, "cannot wait for '%s': %s", name,
                              strerror(errno));
    if (status)
        report(shim, OUTCOME_UNSUPPORTED, shim->refusal.subject,
               WIFSIGNALED(status) ? text_format(arena, "the stock %s was killed: %s", name,
                                                 strsignal(WTERMSIG(status)))
                                   : text_format(arena, "the stock %s exited with status %d", name,
                                                 WEXITSTATUS(status)));
    end_with(status);
}

int shim_run_stock_tool(struct shim *shim, const char *name, struct words arguments) {
    struct words command = {0};
    pid_t tool = 0;
    int r = stock_command(shim, name, arguments, &command);
    if (r == 0)
        r = process_start(command, (struct process_options){0}, &tool, &shim->diag);
    if (r != 0)
        return r;
    /* A tool that fails has said why, unless it was killed. */
    struct diag ending = {.arena = shim->diag.arena};
    r = process_finish(tool, name, &ending);
    if (r == -EINTR)
        words_append(ending.arena, &shim->diag.messages, ending.messages);
    return r;
}

void shim_remove_output(const char *path) {
    struct stat status;
    if (lstat(path, &status) == 0 && S_ISREG(status.st_mode))
        unlink(path);
}

int shim_write_file(struct shim *shim, const char *path, struct bytes contents) {
    int r = file_write(path, contents);
    return r < 0 ? diag_error(&shim->diag, -EIO, "cannot write %s: %s", path, strerror(-r)) : 0;
}

void shim_add_destinations(struct shim *shim, const struct device_line *line) {
    struct arena *arena = shim->diag.arena;
    const struct codegen_options *codegen = &line->options.codegen;
    if (line->options.writes_map)
        VEC_PUSH(arena, shim->destinations,
                 (struct destination){image_map_name(arena, codegen), line->map_path});
    if (line->options.dwo_dir)
        VEC_PUSH(arena, shim->destinations,
                 (struct destination){image_dwo_prefix(arena, codegen), line->options.dwo_dir});
    if (line->record_path)
        VEC_PUSH(arena, shim->destinations,
                 (struct destination){image_record_name(arena, codegen), line->record_path});
}

static const char *path_of_side_file(const struct shim *shim, const char *name) {
    VEC_EACH (destination, shim->destinations) {
        if (text_equal(destination->name, name))
            return destination->path;
        if (text_ends_with(destination->name, "/") && text_starts_with(name, destination->name)) {
            mkdir(destination->path, ACCESSPERMS); /* if it fails, writing the file says why */
            return text_format(shim->diag.arena, "%s/%s", destination->path, path_basename(name));
        }
    }
    /* The names have parts from the inputs, which must not lead out of this folder. */
    return path_basename(text_format(shim->diag.arena, "%s%s", path_basename(shim->output), name));
}

static int write_side_files(struct shim *shim, struct side_files files) {
    int r = 0;
    for (size_t i = 0; r == 0 && i < files.count; i++)
        r = shim_write_file(shim, path_of_side_file(shim, files.items[i].name),
                            files.items[i].bytes);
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
