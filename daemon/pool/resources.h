/* How much of the machine this process may use. */
#pragma once

#include <stdint.h>

struct resources {
    uint64_t cpus;
    uint64_t memory_bytes;
};

/* The CPU affinity and the machine's memory, cut down by the cgroups' limits. */
struct resources resources_available(void);

/* Cuts `resources` down by the limits on each group, and its ancestors, that `membership` names.
 * That is the text of /proc/self/cgroup, of either version, and `root` is as /sys/fs/cgroup. */
struct resources resources_in_cgroups(struct resources resources, const char *membership,
                                      const char *root);
