#include "client/wrapper/wrapper.h"

#include "client/wrapper/delegate.h"
#include "client/wrapper/device_link.h"
#include "client/wrapper/finish.h"
#include "client/wrapper/gather.h"
#include "client/wrapper/host_link.h"
#include "lib/base/file.h"
#include "lib/base/process.h"
#include "proto/receipt.h"
#include "proto/release.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DEFAULT_GRANULARITY_US = 500 };

/* A receipt that cannot be written needs no message: `compare` fails for the lack of it. */
static void leave_receipt(struct shim *shim, enum receipt_kind kind) {
    struct arena *arena = shim->diag.arena;
    const char *path = getenv(RECEIPT_VARIABLE);
    if (!path || shim->command.dry_run)
        return;
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd >= 0)
        dprintf(fd, "%c%c%s%c%s%c", kind,
                shim->command.emit_fatbin_only ? RECEIPT_FAT_BINARY : RECEIPT_HOST_FILE,
                path_absolute(arena, shim_output(shim)), 0,
                kind == RECEIPT_DELEGATED
                    ? delegation_describe(arena, shim->refusal.reason, shim->refusal.subject)
                    : "",
                0);
}

static int link_device_code(struct shim *shim, bool *ret_has_any, struct blobs *ret_objects) {
    *ret_has_any = true;
    if (shim->command.override_images.count)
        return device_link_given_images(shim, ret_objects);

    uint64_t start_us = trace_now_us();
    struct image_groups groups = {0};
    int r = gather_device_code(shim, &groups);
    trace_add(&shim->trace, "ExtractDeviceCode", start_us);
    *ret_has_any = groups.count;
    if (r < 0 || !groups.count)
        return r;
    start_us = trace_now_us();
    r = device_link(shim, groups, ret_objects);
    trace_add(&shim->trace, "Handle all device input", start_us);
    return r;
}

static int write_fat_binary(struct shim *shim, struct blobs fat_binaries) {
    if (shim->command.dry_run)
        return 0;
    if (fat_binaries.count != 1)
        return diag_error(&shim->diag, -EINVAL,
                          "--emit-fatbin-only needs device code of exactly one language");
    return shim_write_file(shim, shim_output(shim), fat_binaries.items[0].bytes);
}

static int link_host_code(struct shim *shim, bool has_device_code, struct blobs objects) {
    struct diag *diag = &shim->diag;
    const struct command *command = &shim->command;
    struct words arguments = {0}, words = {0};
    int r = host_link_arguments(command, &shim->scan, objects, &arguments, diag);
    if (r == 0)
        r = host_linker_command(command, arguments, &words, diag);
    if (r < 0 || command->dry_run)
        return r;
    if (!has_device_code && !command->time_trace) {
        execv(command->linker_path, process_argv(diag->arena, words));
        return diag_error(diag, -ENOEXEC, "cannot run '%s': %s", command->linker_path,
                          strerror(errno));
    }

    /* The daemon does its bookkeeping while the linker runs. */
    uint64_t start_us = trace_now_us();
    pid_t linker = 0;
    r = process_start(words, (struct process_options){0}, &linker, diag);
    if (has_device_code)
        shim_report(shim, OUTCOME_DONE, command->linker_path);
    if (r == 0)
        r = process_finish(linker, command->linker_path, diag);
    trace_add(&shim->trace, "Execute host linker", start_us);
    return r;
}

/* As a failed linker does, so that no build mistakes an old output for this one's. */
static int fail(struct shim *shim, int error) {
    const char *output = shim->command.host.output;
    struct stat status;
    if (!shim->command.dry_run && output && lstat(output, &status) == 0 && S_ISREG(status.st_mode))
        unlink(output);
    return error;
}

static int link_everything(struct shim *shim) {
    bool has_device_code;
    struct blobs objects = {0};
    int r = link_device_code(shim, &has_device_code, &objects);
    if (shim->refusal.is_made) {
        leave_receipt(shim, RECEIPT_DELEGATED);
        return delegate_link(shim);
    }
    if (r == 0)
        leave_receipt(shim, has_device_code ? RECEIPT_LINKED : RECEIPT_HOST_ONLY);
    if (r == 0 && shim->command.emit_fatbin_only)
        r = write_fat_binary(shim, objects);
    const char *cause = r < 0 ? diag_cause(&shim->diag) : NULL;
    diag_print(&shim->diag);
    if (r < 0 || shim->command.emit_fatbin_only) {
        shim_report(shim, r < 0 ? OUTCOME_FAILED : OUTCOME_DONE, cause);
        return r < 0 ? fail(shim, r) : 0;
    }

    r = link_host_code(shim, has_device_code, objects);
    if (r < 0 || !objects.count)
        return r;
    r = finish_dependency_file(shim);
    if (r == 0 && shim->command.host.relocatable)
        r = finish_relocatable(shim);
    return r < 0 ? fail(shim, r) : 0;
}

static int run(struct shim *shim) {
    struct diag *diag = &shim->diag;
    const struct command *command = &shim->command;
    int r = command_parse(shim->arguments, &shim->command, diag);
    if (r == 0)
        r = settings_load(&shim->settings, diag);
    if (r < 0)
        return r;
    if (shim->settings.disable) {
        leave_receipt(shim, RECEIPT_DISABLED);
        return delegate_uncounted(shim);
    }
    if (command->help || command->version) {
        if (command->help)
            command_print_help(stdout);
        else
            printf("clang-linker-wrapper: offload-linkd version %s\n", release_version);
        return 0;
    }
    if (!command->linker_path && !command->emit_fatbin_only)
        return diag_error(diag, -EINVAL, "no host linker was given; use --linker-path=PATH");
    shim->prints_details = command->verbose;
    if (!command->time_trace || command->dry_run)
        return link_everything(shim);

    const char *granularity = command->time_trace_granularity;
    if (granularity && !text_to_number(granularity, &shim->trace.granularity_us))
        return diag_error(diag, -EINVAL, "--wrapper-time-trace-granularity=%s: expected a number",
                          granularity);
    shim->trace.events.arena = diag->arena;
    r = link_everything(shim);
    int written = shim_write_file(shim, command->time_trace, trace_finish(&shim->trace));
    return r < 0 ? r : written;
}

int wrapper_run(struct words arguments) {
    static struct arena arena;
    struct shim shim = {
        .arguments = arguments,
        .channel = {.settings = &shim.settings, .fd = -1},
        .trace = {.start_us = trace_now_us(), .granularity_us = DEFAULT_GRANULARITY_US},
        .diag = {.arena = &arena}};
    int r = run(&shim);
    diag_print(&shim.diag);
    return r < 0;
}
