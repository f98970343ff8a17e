/* Reads what the stock wrapper would hand to its inner clang and device linker for one image, and
 * works out what those would do with it. */
#pragma once

#include "lib/args/command.h"
#include "lib/args/device_options.h"
#include "lib/targets/version.h"

struct device_line {
    struct device_options options;
    struct linker_line libraries; /* further inputs, for the caller to find */
    const char *cuda_path;        /* or NULL */
    bool reports_times;
    const char *unknown_word; /* one that we cannot vouch for, or NULL */
};

/* The triple must be supported. */
int device_line_read(const struct command *command, const struct llvm_version *version,
                     const char *triple, const char *arch, struct device_line *ret_line,
                     struct diag *diag);
