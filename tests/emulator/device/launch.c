#include "device/launch.h"

#include "base/stop.h"
#include "base/util.h"
#include "device/dispatch.h"
#include "device/memory.h"

/* HSA's hsa_kernel_dispatch_packet_t. */
struct packet {
    uint16_t header, dimensions;
    uint16_t group_size[3], reserved_0;
    uint32_t grid_size[3];
    uint32_t stack_bytes, lds_bytes;
    uint64_t descriptor;
    void *kernarg;
    uint64_t reserved_1, completion_signal;
};

/* Of ROCm's amd_queue_t, compiled code reads only the apertures. */
struct queue {
    uint8_t before[64];
    uint32_t shared_aperture, private_aperture;
    uint8_t after[184];
};

enum { KERNEL_DISPATCH_PACKET = 2 };

static void *make_packet(const struct dispatch *dispatch) {
    const struct launch *launch = dispatch->launch;
    struct packet *packet = memory_allocate(sizeof *packet, false);
    *packet = (struct packet){.header = KERNEL_DISPATCH_PACKET,
                              .dimensions = (uint16_t)launch->dimensions,
                              .stack_bytes = dispatch->stack_bytes,
                              .lds_bytes = dispatch->lds_bytes,
                              .descriptor = dispatch->kernel->descriptor_address,
                              .kernarg = dispatch->kernarg};
    for (unsigned axis = 0; axis < 3; axis++) {
        packet->group_size[axis] = (uint16_t)launch->group_size[axis];
        packet->grid_size[axis] = launch->groups[axis] * launch->group_size[axis];
    }
    return packet;
}

static void *make_queue(void) {
    struct queue *queue = memory_allocate(sizeof *queue, false);
    queue->shared_aperture = SHARED_APERTURE;
    queue->private_aperture = PRIVATE_APERTURE;
    return queue;
}

static uint32_t stack_bytes(const struct launch *launch) {
    const struct kernel *kernel = launch->kernel;
    if (!kernel->has_stack)
        return 0;
    return kernel->has_dynamic_stack ? launch->dynamic_stack_bytes : kernel->stack_bytes;
}

void launch_run(const struct launch *launch) {
    static uint64_t launches;
    const struct kernel *kernel = launch->kernel;
    const uint32_t *size = launch->group_size;
    whereabouts.kernel = kernel->name;

    struct dispatch dispatch = {launch, kernel, ++launches};
    dispatch.items_per_group = size[0] * size[1] * size[2];
    dispatch.waves_per_group = (uint32_t)divide_up(dispatch.items_per_group, kernel->lanes);
    dispatch.lds_bytes = kernel->lds_bytes + launch->dynamic_lds_bytes;
    dispatch.stack_bytes = stack_bytes(launch);
    dispatch_check_fit(&dispatch);

    dispatch.queue = make_queue();
    dispatch.kernarg = dispatch_make_kernarg(&dispatch);
    dispatch.packet = make_packet(&dispatch);
    dispatch_schedule(&dispatch);
    memory_free(dispatch.packet);
    memory_free(dispatch.kernarg);
    memory_free(dispatch.queue);
    whereabouts = (struct whereabouts){0};
}

void launch_alone(const struct kernel *kernel, uint32_t dynamic_stack_bytes) {
    launch_run(&(struct launch){kernel, {1, 1, 1}, {1, 1, 1}, 1, 0, dynamic_stack_bytes});
}
