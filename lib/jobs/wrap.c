/* JOB_WRAP: packs one language's images, and compiles the object that registers them. */
#include "lib/images/bundle.h"
#include "lib/inputs/container.h"
#include "lib/jobs/tools.h"
#include "lib/llvm/backend.h"

#include <errno.h>

static struct registration wrap_openmp(struct execution *execution,
                                       const struct wrap_parameters *parameters,
                                       const struct llvm_version *version) {
    struct arena *arena = execution->diag->arena;
    size_t count = execution->inputs.count;
    struct contained_image *images = ARENA_NEW(arena, struct contained_image, count);
    for (size_t i = 0; i < count; i++) {
        struct container container = {.image_kind = CONTAINER_IMAGE_OBJECT,
                                      .offload_kind = CONTAINER_KIND_OPENMP,
                                      .triple = parameters->triples.items[i],
                                      .arch = parameters->archs.items[i],
                                      .image = execution->inputs.items[i]};
        images[i].container = container_write(arena, &container, &images[i].image_offset);
        images[i].image_size = container.image.size;
    }
    return registration_for_openmp(arena, version, images, count);
}

static struct bytes pack_hip(struct execution *execution, const struct wrap_parameters *parameters,
                             const struct llvm_version *version) {
    struct arena *arena = execution->diag->arena;
    struct words ids = {0};
    struct bytes_list images = {0};
    WORDS_ADD(arena, ids, version->hip_host_entry);
    VEC_PUSH(arena, images, (struct bytes){0});
    for (size_t i = 0; i < execution->inputs.count; i++) {
        WORDS_ADD(arena, ids,
                  text_format(arena, "hip-%s--%s", parameters->triples.items[i],
                              parameters->archs.items[i]));
        VEC_PUSH(arena, images, execution->inputs.items[i]);
    }
    return bundle_write(arena, ids, images);
}

/* NVIDIA does not document the format, and new architectures have added to it. */
static int pack_cuda(struct execution *execution, const struct wrap_parameters *parameters,
                     struct bytes *ret_fat_binary) {
    struct diag *diag = execution->diag;
    struct words arguments = {0};
    WORDS_ADD(diag->arena, arguments, "-64", "--create", "fatbin");
    for (size_t i = 0; i < execution->inputs.count; i++) {
        const char *number = text_after(parameters->archs.items[i], "sm_");
        if (!number)
            return diag_error(diag, -EINVAL, "'%s' is not a CUDA architecture",
                              parameters->archs.items[i]);
        const char *name = text_format(diag->arena, "image%zu.cubin", i);
        WORDS_ADD(diag->arena, arguments,
                  text_format(diag->arena, "--image3=kind=elf,sm=%s,file=%s", number, name));
        int r = scratch_write(name, execution->inputs.items[i], diag);
        if (r < 0)
            return r;
    }
    int r = tool_run(execution, CUDA_FATBINARY, arguments);
    return r < 0 ? r : scratch_read("fatbin", ret_fat_binary, diag);
}

int execute_wrap(struct execution *execution) {
    struct arena *arena = execution->diag->arena;
    const struct llvm_version *version = llvm_version_find(backend_llvm_major());
    struct wrap_parameters parameters = {0};
    if (DECODE(arena, execution->parameters, wrap_parameters_code, &parameters) < 0 ||
        parameters.triples.count != execution->inputs.count ||
        parameters.archs.count != execution->inputs.count)
        return execution_refuse(execution);

    struct bytes fat_binary = {0};
    if (parameters.language == LANGUAGE_HIP)
        fat_binary = pack_hip(execution, &parameters, version);
    int r =
        parameters.language == LANGUAGE_CUDA ? pack_cuda(execution, &parameters, &fat_binary) : 0;
    if (r < 0)
        return r;
    struct registration registration =
        parameters.language == LANGUAGE_OPENMP
            ? wrap_openmp(execution, &parameters, version)
            : registration_for_fat_binary(arena, version, parameters.language, fat_binary);

    struct bytes object = {0};
    r = backend_compile_registration(&registration, parameters.options.host_triple, &object,
                                     execution->diag);
    VEC_PUSH(arena, execution->outputs, object);
    return r;
}
