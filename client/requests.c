#include "client/requests.h"

#include "lib/args/device_words.h"
#include "lib/targets/target.h"

#include <errno.h>

struct builder {
    const struct command *command;
    const struct llvm_version *version;
    struct link_request request;
    struct refusal *refusal;
    struct diag *diag;
};

static int refuse(const struct builder *builder, enum delegation reason, const char *subject) {
    *builder->refusal = (struct refusal){reason, subject};
    return -ENOTSUP;
}

static int add_input(const struct builder *builder, struct image_request *image,
                     const struct found_image *found) {
    struct arena *arena = builder->diag->arena;
    uint16_t kind = found->container.offload_kind;
    struct device_input input = {found->name, found->container.image,
                                 .is_optional = found->is_optional};
    if (kind == CONTAINER_KIND_OPENMP)
        input.languages = LANGUAGE_OPENMP;
    else if (kind == CONTAINER_KIND_CUDA)
        input.languages = LANGUAGE_CUDA;
    else if (kind == builder->version->hip_container_kind)
        input.languages = LANGUAGE_HIP;
    else if (kind != CONTAINER_KIND_NONE)
        return refuse(builder, DELEGATED_INPUT, found->name);
    VEC_PUSH(arena, image->inputs, input);

    struct words *features = &image->options.codegen.features;
    struct words own = text_split(arena, found->container.features, ",");
    VEC_EACH (feature, own) {
        /* The target ID has the last word on its own settings. */
        const char *opposite =
            text_format(arena, "%c%s", **feature == '+' ? '-' : '+', *feature + 1);
        if (!words_contain(*features, *feature) && !words_contain(*features, opposite))
            VEC_PUSH(arena, *features, *feature);
    }
    return 0;
}

static int add_libraries(const struct builder *builder, struct image_request *image,
                         const struct linker_line *libraries) {
    struct scan scan;
    int r = scan_device_inputs(libraries, &builder->command->host, &scan, builder->diag);
    if (r < 0)
        return r;
    if (scan.unread_file)
        return refuse(builder, DELEGATED_INPUT, scan.unread_file);
    const struct codegen_options *codegen = &image->options.codegen;
    for (size_t i = 0; r == 0 && i < scan.images.count; i++) {
        const struct container *container = &scan.images.items[i].container;
        if (!*container->triple ||
            (text_equal(container->triple, codegen->triple) &&
             target_ids_compatible(builder->diag->arena, container->arch, codegen->arch)))
            r = add_input(builder, image, &scan.images.items[i]);
    }
    return r;
}

static int need_cuda_tool(struct builder *builder, enum cuda_tool tool, const char *cuda_path) {
    static const char *const names[CUDA_TOOL_COUNT] = {"ptxas", "nvlink", "fatbinary"};
    const char **path = &builder->request.toolchain.cuda.paths[tool];
    if (!*path && !(*path = caller_cuda_tool(builder->diag->arena, cuda_path, names[tool])))
        return diag_error(builder->diag, -ENOENT,
                          "cannot find %s; use --cuda-path, or put it on PATH", names[tool]);
    return 0;
}

static int find_tools(struct builder *builder, const struct image_request *image,
                      const char *cuda_path) {
    int r = 0;
    if (target_find(image->options.codegen.triple)->family == TARGET_NVPTX) {
        r = need_cuda_tool(builder, CUDA_PTXAS, cuda_path);
        if (r == 0)
            r = need_cuda_tool(builder, CUDA_NVLINK, cuda_path);
    }
    for (size_t i = 0; r == 0 && i < image->inputs.count; i++)
        if (image->inputs.items[i].languages & LANGUAGE_CUDA)
            r = need_cuda_tool(builder, CUDA_FATBINARY, cuda_path);
    return r;
}

static int add_image(struct builder *builder, const struct image_group *group) {
    if (!target_find(group->triple))
        return refuse(builder, DELEGATED_INPUT, group->triple);
    struct device_line line;
    int r = device_line_read(builder->command, builder->version, group->triple, group->arch, &line,
                             builder->diag);
    if (r < 0)
        return r;
    if (line.unknown_word)
        return refuse(builder, DELEGATED_OPTION, line.unknown_word);

    struct image_request image = {.options = line.options};
    for (size_t i = 0; r == 0 && i < group->members.count; i++)
        r = add_input(builder, &image, &group->members.items[i]);
    if (r == 0)
        r = add_libraries(builder, &image, &line.libraries);
    if (r == 0)
        r = find_tools(builder, &image, line.cuda_path);
    VEC_PUSH(builder->diag->arena, builder->request.images, image);
    return r;
}

static int read_job_limit(const char *text, uint32_t *ret_limit, struct diag *diag) {
    /* The pool already keeps all links together within the machine, which is a jobserver's aim. */
    uint64_t limit = 0;
    if (text && !text_equal(text, "jobserver") && (!text_to_number(text, &limit) || !limit))
        return diag_error(diag, -EINVAL,
                          "--wrapper-jobs=%s: expected a positive number or 'jobserver'", text);
    *ret_limit = limit > UINT32_MAX ? 0 : (uint32_t)limit;
    return 0;
}

int request_build(const struct command *command, const struct caller *caller,
                  struct image_groups groups, struct link_request *ret_request,
                  struct refusal *ret_refusal, struct diag *diag) {
    struct builder builder = {
        .command = command, .version = caller->version, .refusal = ret_refusal, .diag = diag};
    if (!caller->version)
        return refuse(&builder, DELEGATED_TOOLCHAIN, caller->prefix ? caller->prefix : "unknown");
    if (command->host.relocatable)
        return refuse(&builder, DELEGATED_OPTION, "-r");
    builder.request.toolchain = (struct toolchain_request){.llvm_major = caller->version->major,
                                                           .llvm_library = caller->library};
    builder.request.wrap.host_triple =
        command->host_triple ? command->host_triple : DEFAULT_HOST_TRIPLE;
    int r = read_job_limit(command->wrapper_jobs, &builder.request.max_jobs, diag);
    for (size_t i = 0; r == 0 && i < groups.count; i++)
        r = add_image(&builder, &groups.items[i]);
    if (r == 0)
        *ret_request = builder.request;
    return r;
}
