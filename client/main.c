/* The shim that clang runs as clang-linker-wrapper. It has the user's authority: it opens every
 * input, and runs the host linker. The daemon sees only options and bytes. */
#include "client/channel.h"
#include "client/cpu_image.h"
#include "client/host_link.h"
#include "client/requests.h"
#include "lib/base/process.h"
#include "lib/targets/target.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct shim {
    struct words arguments; /* as given */
    struct command command;
    struct settings settings;
    struct scan scan;
    struct channel channel;
    struct refusal refusal;
    struct diag diag;
};

static int exec_stock_wrapper(struct shim *shim) {
    struct diag *diag = &shim->diag;
    struct caller caller = caller_identify(diag->arena, &shim->command, &shim->settings);
    const char *wrapper = caller_stock_wrapper(diag->arena, &caller);
    if (!wrapper)
        return diag_error(diag, -ENOENT,
                          "this link needs the stock clang-linker-wrapper, which was "
                          "not found; set OFFLOAD_LINKD_LLVM_DIR");
    struct words command = {0};
    WORDS_ADD(diag->arena, command, wrapper);
    words_append(diag->arena, &command, shim->arguments);
    diag_print(diag);
    execv(wrapper, process_argv(diag->arena, command));
    return diag_error(diag, -ENOEXEC, "cannot run '%s': %s", wrapper, strerror(errno));
}

static int delegate(struct shim *shim) {
    struct refusal refusal = shim->refusal;
    channel_report(&shim->channel, shim->diag.arena,
                   (struct link_report){LINK_DELEGATED, refusal.reason});
    shim->diag.messages.count = 0;
    if (shim->command.verbose)
        diag_add(&shim->diag, "note: handing this link to the stock wrapper: unsupported %s%s%s",
                 delegation_names[refusal.reason], refusal.subject ? " " : "",
                 refusal.subject ? refusal.subject : "");
    return exec_stock_wrapper(shim);
}

static int ask(struct shim *shim, enum frame_type type, struct bytes_list request,
               struct link_reply *reply) {
    int r = channel_request(&shim->channel, type, request, reply, &shim->diag);
    if (r < 0)
        return r;
    words_append(shim->diag.arena, &shim->diag.messages, reply->messages);
    if (shim->command.verbose)
        words_append(shim->diag.arena, &shim->diag.messages, reply->result.details);
    shim->refusal = (struct refusal){.reason = reply->report.delegation};
    if (reply->report.outcome == LINK_DELEGATED)
        return -ENOTSUP;
    return reply->report.outcome == LINK_SUCCEEDED ? 0 : -EINVAL;
}

static int link_cpu_images(struct shim *shim, const struct link_request *request,
                           struct device_images images) {
    VEC_EACH (image, images) {
        VEC_EACH (asked, request->images) {
            const struct codegen_options *codegen = &asked->options.codegen;
            if (target_find(codegen->triple)->family != TARGET_CPU ||
                !text_equal(codegen->triple, image->triple) ||
                !text_equal(codegen->arch, image->arch))
                continue;
            int r = cpu_image_link(&shim->command, shim->scan.libraries, asked->options.linker_args,
                                   image, &shim->diag);
            if (r < 0)
                return r;
        }
    }
    return 0;
}

static int link_device_code(struct shim *shim, struct link_request *request,
                            struct bytes_list *ret_objects) {
    struct arena *arena = shim->diag.arena;
    struct link_reply reply = {0};
    int r = ask(shim, FRAME_LINK, ENCODE_PIECES(arena, link_request_code, request), &reply);
    if (r == 0 && reply.result.images.count) {
        r = link_cpu_images(shim, request, reply.result.images);
        if (r < 0 && reply.result.was_split && !request->is_retry) {
            shim->diag.messages.count = 0;
            request->split = SPLIT_OFF;
            request->is_retry = true;
            return link_device_code(shim, request, ret_objects);
        }
        struct wrap_request wrap = {request->toolchain, request->wrap, reply.result.images};
        if (r == 0)
            r = ask(shim, FRAME_WRAP, ENCODE_PIECES(arena, wrap_request_code, &wrap), &reply);
    }
    *ret_objects = reply.result.objects;
    return r;
}

/* Does not return if there is no device code. */
static int prepare_objects(struct shim *shim, struct bytes_list *ret_objects) {
    struct diag *diag = &shim->diag;
    const struct command *command = &shim->command;
    shim->refusal = (struct refusal){DELEGATED_OPTION, command->stock_only_option};
    if (command->stock_only_option)
        return -ENOTSUP;
    if (!command->linker_path)
        return diag_error(diag, -EINVAL, "no host linker was given; use --linker-path=PATH");

    int r = scan_host_inputs(&command->host, &shim->scan, diag);
    if (r < 0)
        return r;
    shim->refusal = (struct refusal){DELEGATED_INPUT, shim->scan.unread_file};
    if (shim->scan.unread_file)
        return -ENOTSUP;
    struct image_groups groups =
        group_images(diag->arena, shim->scan.images, command->should_extract);
    if (!groups.count)
        return host_link_exec(command, diag);

    struct caller caller = caller_identify(diag->arena, command, &shim->settings);
    struct link_request request;
    r = request_build(command, &caller, groups, &request, &shim->refusal, diag);
    if (r < 0)
        return r;
    request.split = (enum split_mode)shim->settings.split;
    return link_device_code(shim, &request, ret_objects);
}

/* As a failed linker does, so that no build mistakes an old output for this one's. */
static void remove_output(const char *path) {
    struct stat status;
    if (path && lstat(path, &status) == 0 && S_ISREG(status.st_mode))
        unlink(path);
}

static int link_program(struct shim *shim) {
    struct diag *diag = &shim->diag;
    int r = command_parse(shim->arguments, &shim->command, diag);
    if (r == 0)
        r = settings_load(&shim->settings, diag);
    if (r < 0)
        return r;
    if (shim->settings.disable)
        return exec_stock_wrapper(shim);

    struct bytes_list objects = {0};
    r = prepare_objects(shim, &objects);
    if (r == -ENOTSUP)
        return delegate(shim);
    diag_print(diag);
    if (r < 0) {
        remove_output(shim->command.host.output);
        channel_report(&shim->channel, diag->arena, (struct link_report){.outcome = LINK_FAILED});
        return r;
    }

    /* The daemon does its bookkeeping while the host linker runs. */
    pid_t linker = 0;
    r = host_link_start(&shim->command, objects, &linker, diag);
    channel_report(&shim->channel, diag->arena, (struct link_report){.outcome = LINK_SUCCEEDED});
    return r < 0 ? r : process_finish(linker, shim->command.linker_path, diag);
}

int main(int argc, const char **argv) {
    static struct arena arena;
    struct shim shim = {.arguments = {.items = argv + 1, .count = argc > 0 ? (size_t)argc - 1 : 0},
                        .channel = {.settings = &shim.settings, .fd = -1},
                        .diag = {.arena = &arena}};
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, we could not learn how the linker ended */
    int r = link_program(&shim);
    diag_print(&shim.diag);
    return r < 0;
}
