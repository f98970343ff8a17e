/* Checks that a launch can start. All the waves of a work-group must be on one compute unit at
 * once, or they could not meet at a barrier. */

#include "base/stop.h"
#include "base/util.h"
#include "device/dispatch.h"

enum { MAX_GROUP_ITEMS = 1024, MAX_LDS_BYTES = 65536 };

static void check_shape(const struct dispatch *dispatch) {
    const struct launch *launch = dispatch->launch;
    const struct metadata *listed = dispatch->kernel->metadata;
    const struct metadata *required = metadata_get(listed, ".reqd_workgroup_size");
    for (unsigned axis = 0; axis < 3; axis++) {
        uint64_t size = launch->group_size[axis], grid = size * launch->groups[axis];
        if (!grid || grid > UINT32_MAX || size > MAX_GROUP_ITEMS)
            gpu_fault("a launch cannot have %u work-groups of %lu along %c", launch->groups[axis],
                      size, "xyz"[axis]);
        if (axis < required->count && required->items[axis].number != size)
            gpu_fault("its work-groups must have %lu work-items along %c, not %lu",
                      required->items[axis].number, "xyz"[axis], size);
    }
    uint64_t most =
        smaller(metadata_get(listed, ".max_flat_workgroup_size")->number, MAX_GROUP_ITEMS);
    if (dispatch->items_per_group > most)
        gpu_fault("a work-group of %u is beyond its max_flat_workgroup_size of %lu",
                  dispatch->items_per_group, most);
}

static void check_registers(const struct dispatch *dispatch) {
    const struct kernel *kernel = dispatch->kernel;
    const struct gpu *gpu = kernel->image->gpu;
    unsigned simds = gpu->is_gfx11 && !kernel->spans_two_compute_units ? 2 : 4;
    unsigned registers = kernel->vgprs + kernel->agprs;
    uint64_t wave_bytes = round_up(registers * kernel->lanes * 4, gpu->vgpr_block_bytes);
    uint64_t room = simds * (gpu->vgpr_file_bytes / wave_bytes);
    if (dispatch->waves_per_group > room)
        gpu_fault("a work-group of %u waves does not fit a compute unit, which holds %lu waves of "
                  "%u vector registers",
                  dispatch->waves_per_group, room, registers);
}

static void check_memory(const struct dispatch *dispatch) {
    const struct kernel *kernel = dispatch->kernel;
    uint64_t lds = (uint64_t)kernel->lds_bytes + dispatch->launch->dynamic_lds_bytes;
    if (lds > MAX_LDS_BYTES)
        gpu_fault("%lu bytes of LDS do not fit a compute unit, which has %d", lds, MAX_LDS_BYTES);
    unsigned most = kernel->image->gpu->wave_scratch_bytes / kernel->lanes;
    if (dispatch->stack_bytes > most)
        gpu_fault("a stack of %u bytes is beyond the %u that a lane can have",
                  dispatch->stack_bytes, most);
}

void dispatch_check_fit(const struct dispatch *dispatch) {
    check_shape(dispatch);
    check_registers(dispatch);
    check_memory(dispatch);
}
