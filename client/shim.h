/* The state of one run of the shim, which its steps share. A step that fails has either
 * described its error, or refused the link, which then goes to the stock tool. */
#pragma once

#include "client/caller.h"
#include "client/channel.h"
#include "client/trace.h"
#include "lib/args/device_words.h"
#include "lib/inputs/grouping.h"
#include "proto/receipt.h"

/* A stock wrapper that we run is given "RUN_ID OUTPUT" here, for our linkers that it leads to. */
#define OUTER_LINK_VARIABLE SETTING_PREFIX "OUTER_LINK"

struct refusal {
    bool is_made;
    enum delegation reason;
    const char *subject; /* or NULL */
    bool is_wrappers;    /* what we do not know is the wrapper's business, and not its linkers' */
};

/* A side file that the command gave a path to. */
struct destination {
    const char *name;
    const char *path;
};

struct shim {
    struct words arguments; /* as given */
    struct command command; /* the wrapper's. For a linker, only what the EXTRA variables give */
    struct settings settings;
    struct caller caller;
    struct scan scan;
    struct channel channel;
    struct trace trace;
    struct refusal refusal;
    bool prints_details;
    bool is_checkup; /* see CHECKUP_VARIABLE */
    VEC(struct destination) destinations;
    struct diag diag;

    /* What the link is known by afterwards. */
    const char *output; /* for a linker, the driver's, since its own is a temporary */
    enum receipt_product product;
    uint64_t run_id; /* for a linker, which one run of the driver starts for each architecture */
    const char *native_input; /* one that -foffload-lto would have let us split, or NULL */
};

void shim_init(struct shim *shim, struct arena *arena, struct words arguments);

/* Returns an error, for the steps to stop. */
int shim_refuse(struct shim *shim, enum delegation reason, const char *subject);

/* The same, when the stock wrapper can do the link and yet bring its device links back to us. */
int shim_refuse_as_wrapper(struct shim *shim, enum delegation reason, const char *subject);

/* Starts a request for the caller's worker, or refuses the link if it has none. */
int shim_toolchain(struct shim *shim, struct toolchain_request *ret_toolchain);

/* Adds to it the tools whose bits are in `needed`. `cuda_path` may be NULL. */
int shim_find_tools(struct shim *shim, uint32_t needed, const char *cuda_path,
                    struct toolchain_request *toolchain);

/* Sends a request, and passes on its reply's messages, spans and side files. */
int shim_ask(struct shim *shim, enum frame_type type, struct bytes_list request,
             struct link_result *ret_result);

/* Has the image's map and optimisation record written where its linker was told to. */
void shim_add_destinations(struct shim *shim, const struct device_line *line);

/* Has the link counted and recorded, unless it is a dry run or a checkup. */
void shim_report(struct shim *shim, enum outcome outcome, const char *subject);

/* For `run` and `compare`, if either is listening. */
void shim_leave_receipt(struct shim *shim, enum receipt_kind kind);

/* Counts a refused link, and replaces its messages with the notice. `tool` is who gets it. */
void shim_report_refusal(struct shim *shim, const char *tool);

/* Becomes the caller's own tool of that name. Returns only on failure. */
int shim_exec_stock_tool(struct shim *shim, const char *name, struct words arguments);

/* For a link whose refusal has been reported. It looks the same to our caller, but we stay to
 * report the tool's failure. Returns only if the tool cannot be started. */
int shim_hand_over(struct shim *shim, const char *name, struct words arguments);

/* Runs it as a child instead, and waits. */
int shim_run_stock_tool(struct shim *shim, const char *name, struct words arguments);

int shim_write_file(struct shim *shim, const char *path, struct bytes contents);

/* As a failed linker does, so that no build mistakes an old output for this one's. */
void shim_remove_output(const char *path);
