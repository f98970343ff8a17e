/* Runs a link command twice, under the stock tools and then under ours, and reads the images that
 * each made. Both runs go through the shim, whose receipts say who linked what, and where to. So we
 * need not understand the command, and stock's work cannot pass for ours. */
#pragma once

#include "daemon/cli/compare/output.h"
#include "lib/base/diag.h"

struct links {
    const char *output;
    struct packed_images stock;
    struct packed_images ours;
};

/* Clang must already be set to find the shim. This changes the environment, so it is for a process
 * with one thread. What the command prints goes to standard error. */
int links_run(struct words command, struct links *ret_links, struct diag *diag);
