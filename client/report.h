/* Tells the daemon, `run`, `compare` and the user how a link ended. */
#pragma once

#include "client/shim.h"

/* Has the link counted and recorded, unless it is a dry run or a checkup. `stock_error` may be
 * NULL. Returns true if this run of the driver has reported the same already. */
bool shim_report(struct shim *shim, enum outcome outcome, const char *subject,
                 const char *stock_error);

/* For `run` and `compare`, if either is listening. */
void shim_leave_receipt(struct shim *shim, enum receipt_kind kind);

/* Counts a refused link, and replaces its messages with the notice. `tool` is who gets it. */
void shim_report_refusal(struct shim *shim, const char *tool);
