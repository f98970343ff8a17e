/* JOB_WRAP: packs one language's images, and compiles the object that registers them. */
#include "daemon/worker/jobs/tools.h"
#include "daemon/worker/llvm/backend.h"
#include "lib/images/bundle.h"
#include "lib/images/intel_elf.h"
#include "lib/inputs/container.h"
#include "lib/inputs/format.h"

#include <errno.h>
#include <string.h>

struct wrapping {
    struct execution *execution;
    struct wrap_parameters parameters;
    struct registration_style style;
    struct bytes fat_binary;
    struct contained_image *containers; /* OpenMP's */
};

static void keep(const struct wrapping *wrapping, const char *name, struct bytes bytes) {
    if (wrapping->parameters.options.keeps_temporaries)
        VEC_PUSH(wrapping->execution->diag->arena, wrapping->execution->files,
                 (struct side_file){name, bytes});
}

static int pack_openmp(struct wrapping *wrapping) {
    struct arena *arena = wrapping->execution->diag->arena;
    struct bytes_list images = wrapping->execution->inputs;
    struct buffer all = {.arena = arena};
    wrapping->containers = ARENA_NEW(arena, struct contained_image, images.count);
    for (size_t i = 0; i < images.count; i++) {
        enum file_format format = format_of(images.items[i]);
        struct container container = {.image_kind =
                                          format == FORMAT_BITCODE ? CONTAINER_IMAGE_BITCODE
                                          : format == FORMAT_OTHER ? CONTAINER_IMAGE_PTX
                                                                   : CONTAINER_IMAGE_OBJECT,
                                      .offload_kind = CONTAINER_KIND_OPENMP,
                                      .triple = wrapping->parameters.triples.items[i],
                                      .arch = wrapping->parameters.archs.items[i],
                                      .image = images.items[i]};
        if (format == FORMAT_SPIRV && text_starts_with(container.triple, "spirv64-intel"))
            container.image = intel_elf_write(arena, container.image);
        struct contained_image *contained = &wrapping->containers[i];
        contained->container = container_write(arena, &container, &contained->image_offset);
        contained->image_size = container.image.size;
        if (wrapping->parameters.options.stops_at_fat_binary)
            buffer_append(&all, contained->container);
    }
    wrapping->fat_binary = buffer_bytes(&all);
    return 0;
}

static int pack_hip(struct wrapping *wrapping) {
    struct diag *diag = wrapping->execution->diag;
    struct arena *arena = diag->arena;
    const struct wrap_parameters *parameters = &wrapping->parameters;
    const struct llvm_version *version = wrapping->style.version;
    struct words ids = {0};
    struct bytes_list images = {0};
    WORDS_ADD(arena, ids, version->hip_host_entry);
    VEC_PUSH(arena, images, (struct bytes){0});
    for (size_t i = 0; i < wrapping->execution->inputs.count; i++) {
        WORDS_ADD(arena, ids,
                  text_format(arena, "hip-%s--%s", parameters->triples.items[i],
                              parameters->archs.items[i]));
        VEC_PUSH(arena, images, wrapping->execution->inputs.items[i]);
    }
    struct bytes bundle = wrapping->fat_binary = bundle_write(arena, ids, images);
    if (parameters->options.compresses &&
        !bundle_compress(arena, bundle, version->compressed_bundle_version,
                         backend_short_md5(bundle), (int)parameters->options.compression_level,
                         &wrapping->fat_binary))
        return diag_error(diag, -E2BIG, "the fat binary is too large for LLVM %u's compressed form",
                          version->major);
    keep(wrapping, ".hipfb", wrapping->fat_binary);
    return 0;
}

/* NVIDIA does not document the format, and new architectures have added to it. */
static int pack_cuda(struct wrapping *wrapping) {
    struct execution *execution = wrapping->execution;
    struct diag *diag = execution->diag;
    struct words arguments = {0};
    WORDS_ADD(diag->arena, arguments,
              text_starts_with(wrapping->parameters.triples.items[0], "nvptx64") ? "-64" : "-32",
              "--create", "fatbin");
    for (size_t i = 0; i < execution->inputs.count; i++) {
        const char *arch = wrapping->parameters.archs.items[i], *number = text_after(arch, "sm_");
        if (!number || number[strspn(number, "0123456789af")])
            return diag_error(diag, -EINVAL, "'%s' is not a CUDA architecture", arch);
        bool is_ptx = format_of(execution->inputs.items[i]) == FORMAT_OTHER;
        const char *name = text_format(diag->arena, "image%zu.%s", i, is_ptx ? "ptx" : "cubin");
        WORDS_ADD(diag->arena, arguments,
                  text_format(diag->arena, "--image3=kind=%s,sm=%s,file=%s", is_ptx ? "ptx" : "elf",
                              number, name));
        int r = scratch_write(name, execution->inputs.items[i], diag);
        if (r < 0)
            return r;
    }
    int r = tool_run(execution, TOOL_FATBINARY, arguments);
    if (r == 0)
        r = scratch_read("fatbin", &wrapping->fat_binary, diag);
    keep(wrapping, ".fatbin", wrapping->fat_binary);
    return r;
}

static int compile_registration(const struct wrapping *wrapping, struct bytes *ret_object) {
    struct diag *diag = wrapping->execution->diag;
    struct arena *arena = diag->arena;
    const struct wrap_parameters *parameters = &wrapping->parameters;
    struct registration registration =
        parameters->language == LANGUAGE_OPENMP
            ? registration_for_openmp(arena, wrapping->style, wrapping->containers,
                                      wrapping->execution->inputs.count)
            : registration_for_fat_binary(arena, wrapping->style, parameters->language,
                                          wrapping->fat_binary);
    if (parameters->options.prints_ir)
        diag_add(diag, "%s", registration.ir);
    int r = backend_compile_registration(&registration, parameters->options.host_triple, ret_object,
                                         diag);
    const char *language = language_name(parameters->language);
    keep(wrapping, text_format(arena, ".%s.image.wrapper.ll", language), bytes_of(registration.ir));
    keep(wrapping, text_format(arena, ".%s.image.wrapper.o", language), *ret_object);
    return r;
}

int execute_wrap(struct execution *execution) {
    struct wrapping wrapping = {.execution = execution};
    struct wrap_parameters *parameters = &wrapping.parameters;
    size_t count = execution->inputs.count;
    if (DECODE(execution->diag->arena, execution->parameters, wrap_parameters_code, parameters) <
            0 ||
        !count || parameters->triples.count != count || parameters->archs.count != count)
        return execution_refuse(execution);
    const char *host = parameters->options.host_triple;
    wrapping.style = (struct registration_style){llvm_version_find(backend_llvm_major()),
                                                 strstr(host, "-windows") || strstr(host, "-mingw"),
                                                 parameters->options.is_relocatable};

    int r = 0;
    for (size_t i = 0; r == 0 && i < count; i++)
        if (!*parameters->triples.items[i])
            r = backend_describe_object(execution->inputs.items[i], &parameters->triples.items[i],
                                        &parameters->archs.items[i], execution->diag);
    if (r == 0)
        r = (parameters->language == LANGUAGE_OPENMP ? pack_openmp
             : parameters->language == LANGUAGE_CUDA ? pack_cuda
                                                     : pack_hip)(&wrapping);
    struct bytes output = wrapping.fat_binary;
    if (r == 0 && !parameters->options.stops_at_fat_binary)
        r = compile_registration(&wrapping, &output);
    VEC_PUSH(execution->diag->arena, execution->outputs, output);
    return r;
}
