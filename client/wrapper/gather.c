#include "client/wrapper/gather.h"

#include "client/ask.h"
#include "lib/base/file.h"
#include "lib/inputs/host_members.h"

#include <errno.h>
#include <string.h>

int gather_from_host_bitcode(struct shim *shim, struct found_inputs *images) {
    struct arena *arena = shim->diag.arena;
    struct extract_request request = {.verifies = shim->settings.verify};
    VEC_EACH (image, *images) {
        if (image->is_host_bitcode) {
            VEC_PUSH(arena, request.modules, image->container.image);
            VEC_PUSH(arena, request.names, image->name);
        }
    }
    if (!request.modules.count)
        return 0;
    struct link_result result = {0};
    int r = shim_toolchain(shim, &request.toolchain);
    if (r == 0)
        r = shim_ask(shim, FRAME_EXTRACT, ENCODE_PIECES(arena, codec_extract_request, &request),
                     &result);

    struct found_inputs expanded = {0};
    for (size_t i = 0, next = 0; r == 0 && i < images->count; i++) {
        struct found_input image = images->items[i];
        image.is_host_bitcode = false;
        if (!images->items[i].is_host_bitcode)
            VEC_PUSH(arena, expanded, image);
        else if (next < result.objects.count)
            r = scan_add_containers(&expanded, image, result.objects.items[next++].bytes,
                                    &shim->diag);
    }
    *images = expanded;
    return r;
}

int gather_named_file(struct shim *shim, const char *option, const char *value,
                      const char **ret_prefix, struct found_input *ret_image) {
    const char *equals = strchr(value, '=');
    if (!equals)
        return diag_error(&shim->diag, -EINVAL, "%s=%s: expected a second '=', before the path",
                          option, value);
    *ret_prefix = text_copy(shim->diag.arena, value, (size_t)(equals - value));
    *ret_image = (struct found_input){equals + 1, {.triple = "", .arch = "", .features = ""}};
    int r = file_read(shim->diag.arena, equals + 1, &ret_image->container.image);
    return r < 0 ? diag_error(&shim->diag, -EIO, "cannot read %s: %s", equals + 1, strerror(-r))
                 : 0;
}

/* KIND-TRIPLE-ARCH, where the triple has dashes and a target ID may end in one. */
static int add_bitcode_library(struct shim *shim, const char *value) {
    struct arena *arena = shim->diag.arena;
    const char *target = "";
    struct found_input image;
    struct toolchain_request unused;
    int r = gather_named_file(shim, "--bitcode-library", value, &target, &image);
    if (r == 0)
        r = shim_toolchain(shim, &unused);
    if (r < 0)
        return r;
    const char *triple = strchr(target, '-'), *arch = memrchr(target, '-', strcspn(target, ":"));
    if (!triple || arch == triple)
        return diag_error(&shim->diag, -EINVAL,
                          "--bitcode-library=%s: expected KIND-TRIPLE-ARCH=PATH", value);
    image.container.triple = text_copy(arena, triple + 1, (size_t)(arch - triple - 1));
    image.container.arch = arch + 1;
    image.container.offload_kind = text_starts_with(target, "openmp-") ? CONTAINER_KIND_OPENMP
                                   : text_starts_with(target, "cuda-") ? CONTAINER_KIND_CUDA
                                   : text_starts_with(target, "hip-")
                                       ? shim->caller.version->hip_container_kind
                                       : CONTAINER_KIND_NONE;
    VEC_PUSH(arena, shim->scan.found, image);
    return 0;
}

static void name_missing_targets(const struct command *command, struct found_inputs images) {
    VEC_EACH (image, images) {
        struct container *container = &image->container;
        if (!*container->triple && command->triple)
            container->triple = command->triple;
        const struct target *target = target_find(container->triple);
        if (command->arch && target && target->family != TARGET_CPU &&
            target_id_is_generic(container->arch) &&
            (!command->triple || text_equal(command->triple, container->triple)))
            container->arch = command->arch;
    }
}

int gather_device_code(struct shim *shim, struct image_groups *ret_groups) {
    const struct command *command = &shim->command;
    struct scan *scan = &shim->scan;
    int r = scan_host_inputs(&command->host, scan, &shim->diag);
    if (r == 0)
        r = gather_from_host_bitcode(shim, &scan->found);
    for (size_t i = 0; r == 0 && i < command->bitcode_libraries.count; i++)
        r = add_bitcode_library(shim, command->bitcode_libraries.items[i]);
    if (r < 0)
        return r;
    name_missing_targets(command, scan->found);
    *ret_groups = host_members_regroup(scan, &command->host, command->should_extract, &shim->diag);
    return 0;
}
