/* Lays out a kernel's arguments where its metadata says. A runtime fills in only the hidden
 * arguments that are listed there, so the others stay garbage. */

#include "base/stop.h"
#include "base/util.h"
#include "device/dispatch.h"
#include "device/memory.h"

/* Code may load a hidden argument that it turns out not to need, and on a GPU that is harmless. So
 * there is garbage, and no fault, wherever one could be. */
enum { HIDDEN_BYTES = 256 + 8, SERVICE_BYTES = 64 << 10 };

/* The buffers through which a kernel asks the host to print or to allocate. Nothing serves them,
 * but a kernel can tell that it was given one. */
static const char *const services[] = {"printf_buffer", "hostcall_buffer",   "heap_v1",
                                       "default_queue", "completion_action", "multigrid_sync_arg"};

static uint64_t service_buffer(size_t index) {
    static void *buffers[COUNT_OF(services)];
    if (!buffers[index]) {
        buffers[index] = memory_reserve(SERVICE_BYTES, 256);
        memory_grant(buffers[index], SERVICE_BYTES, true);
    }
    return (uint64_t)buffers[index];
}

static uint64_t hidden_value(const struct dispatch *dispatch, const char *kind) {
    const struct launch *launch = dispatch->launch;
    const char *axis;
    if ((axis = after(kind, "block_count_")) && *axis >= 'x' && *axis <= 'z')
        return launch->groups[*axis - 'x'];
    if ((axis = after(kind, "group_size_")) && *axis >= 'x' && *axis <= 'z')
        return launch->group_size[*axis - 'x'];
    if (after(kind, "remainder_") || after(kind, "global_offset_"))
        return 0;
    if (equal(kind, "grid_dims"))
        return launch->dimensions;
    if (equal(kind, "dynamic_lds_size"))
        return launch->dynamic_lds_bytes;
    if (equal(kind, "shared_base"))
        return SHARED_APERTURE;
    if (equal(kind, "private_base"))
        return PRIVATE_APERTURE;
    if (equal(kind, "queue_ptr"))
        return (uint64_t)dispatch->queue;
    for (size_t i = 0; i < COUNT_OF(services); i++)
        if (equal(kind, services[i]))
            return service_buffer(i);
    cannot_emulate("unknown argument hidden_%s", kind);
}

void *dispatch_make_kernarg(const struct dispatch *dispatch) {
    const struct kernel *kernel = dispatch->kernel;
    char *kernarg = memory_allocate((size_t)kernel->kernarg_bytes + HIDDEN_BYTES, false);
    const struct metadata *listed = metadata_get(kernel->metadata, ".args");
    void **given = dispatch->launch->arguments;

    for (size_t i = 0; i < listed->count; i++) {
        const struct metadata *argument = &listed->items[i];
        uint64_t offset = metadata_get(argument, ".offset")->number;
        uint64_t size = metadata_get(argument, ".size")->number;
        if (!region_holds(&(struct region){0, kernel->kernarg_bytes}, offset, size))
            gpu_fault("its argument at byte %lu is beyond the %u bytes of arguments that its "
                      "descriptor grants",
                      offset, kernel->kernarg_bytes);

        const char *hidden = after(metadata_get(argument, ".value_kind")->text, "hidden_");
        if (!hidden) {
            if (!given)
                gpu_fault("it has arguments, and was launched with none");
            memcpy(kernarg + offset, *given++, size);
        } else if (!equal(hidden, "none")) {
            uint64_t value = hidden_value(dispatch, hidden);
            memcpy(kernarg + offset, &value, smaller(size, sizeof value));
        }
    }
    return kernarg;
}
