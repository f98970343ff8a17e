/* The state of one run of the shim, which its steps share. A step that fails has either
 * described its error, or refused the link, which then goes to the stock wrapper. */
#pragma once

#include "client/caller.h"
#include "client/channel.h"
#include "client/trace.h"
#include "lib/inputs/grouping.h"

struct refusal {
    bool is_made;
    enum delegation reason;
    const char *subject; /* or NULL */
};

struct shim {
    struct words arguments; /* as given */
    struct command command;
    struct settings settings;
    struct caller caller; /* once shim_toolchain has been called */
    struct scan scan;
    struct channel channel;
    struct trace trace;
    struct refusal refusal;
    bool prints_details;
    struct diag diag;
};

/* Returns an error, for the steps to stop. */
int shim_refuse(struct shim *shim, enum delegation reason, const char *subject);

/* Identifies the caller, and starts a request for its LLVM. */
int shim_toolchain(struct shim *shim, struct toolchain_request *ret_toolchain);

/* Sends a request, and passes on its reply's messages, spans and side files. */
int shim_ask(struct shim *shim, enum frame_type type, struct bytes_list request,
             struct link_result *ret_result);

/* The linker's output, by default that of its kind. */
const char *shim_output(const struct shim *shim);

/* Has the link counted and recorded, unless it is a dry run. */
void shim_report(struct shim *shim, enum outcome outcome, const char *subject);

int shim_write_file(struct shim *shim, const char *path, struct bytes contents);
