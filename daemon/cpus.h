/* How many processors this process may use. */
#pragma once

#include <stddef.h>

/* The CPU affinity, cut down by any quota on our cgroup (version 2) or its ancestors. */
size_t cpus_available(void);

/* The processors' worth of time that a cpu.max file allows, rounded up; SIZE_MAX if unlimited. */
size_t cpus_in_quota(const char *cpu_max);
