/* Runs the stock tool that clang would have run in our place. */
#pragma once

#include "client/shim.h"

/* Becomes the caller's own tool of that name. Returns only on failure. */
int shim_exec_stock_tool(struct shim *shim, const char *name, struct words arguments);

/* For a link whose refusal has been reported. It looks the same to our caller, but we stay to
 * report the tool's failure. Returns only if the tool cannot be started. */
int shim_hand_over(struct shim *shim, const char *name, struct words arguments);

/* Runs it as a child instead, and waits. */
int shim_run_stock_tool(struct shim *shim, const char *name, struct words arguments);
