/* Tells a job that is slow from one that has stopped. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct activity {
    uint64_t cpu_ticks;
    bool is_working; /* one of its processes can run, or is waiting for a disk */
};

/* Reads all of /proc, so it is for rare use. */
struct activity activity_of_group(pid_t group);
