/* A launch in progress: what its waves share. */
#pragma once

#include "device/launch.h"

/* A flat address with one of these as its upper half is an offset in LDS, or in a lane's stack. */
enum { SHARED_APERTURE = 0x10000, PRIVATE_APERTURE = 0x20000 };

struct dispatch {
    const struct launch *launch;
    const struct kernel *kernel;
    uint64_t id; /* It counts from 1. */
    uint32_t items_per_group, waves_per_group;
    uint32_t lds_bytes, stack_bytes;
    void *kernarg, *packet, *queue;
    /* The most that the instructions so far have needed. */
    unsigned plain_sgprs, special_sgprs;
};

/* Faults unless one work-group fits a compute unit and the kernel's own limits. */
void dispatch_check_fit(const struct dispatch *dispatch);

/* Makes the segment of arguments, in device memory. */
void *dispatch_make_kernarg(const struct dispatch *dispatch);

/* Runs every work-group. */
void dispatch_schedule(struct dispatch *dispatch);
