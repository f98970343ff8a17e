/* Finds the device code in a linker's inputs. Files stay mapped until the process ends. */
#pragma once

#include "lib/args/linker_words.h"
#include "lib/base/diag.h"
#include "lib/inputs/container.h"

struct found_image {
    const char *name; /* FILE, or ARCHIVE(MEMBER) */
    struct container container;
    bool is_optional; /* from an archive that is searched, not linked whole */
};

struct found_images {
    VEC_FIELDS(struct found_image);
};

struct scan {
    struct found_images images;
    struct words libraries;  /* the archives and shared objects that were named by path */
    const char *unread_file; /* one with device code that only the stock wrapper can get at */
};

/* Scans host files for containers. Inputs that do not exist are left for the linker to report. */
int scan_host_inputs(const struct linker_line *line, struct scan *ret_scan, struct diag *diag);

/* Reads device libraries: bitcode, device objects, and archives of them. Those that are not in a
 * container get one with no triple. `host` supplies further places to search. */
int scan_device_inputs(const struct linker_line *line, const struct linker_line *host,
                       struct scan *ret_scan, struct diag *diag);
