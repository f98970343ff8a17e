/* JOB_LINK: links the objects, and checks that no kernel was lost or lacks what it needs. */
#include "daemon/worker/jobs/execute.h"
#include "daemon/worker/jobs/objects.h"
#include "daemon/worker/jobs/tools.h"
#include "daemon/worker/llvm/backend.h"
#include "lib/images/descriptors.h"
#include "lib/images/needs.h"
#include "lib/inputs/format.h"
#include "lib/names/display.h"

#include <errno.h>
#include <string.h>

static int link_spirv(struct execution *execution, const struct link_parameters *parameters,
                      struct words command) {
    /* Such code imports what its runtime provides, which spirv-link would call missing. */
    int r =
        target_find(parameters->triple)->is_optimised_at_run_time && execution->inputs.count == 1
            ? scratch_write("image", execution->inputs.items[0].bytes, execution->diag)
            : tool_run(execution, TOOL_SPIRV_LINK, command);
    if (r == 0 && parameters->runs_spirv_opt)
        r = tool_run(execution, TOOL_SPIRV_OPT, WORDS("-O", "image", "-o", "image"));
    return r < 0 ? r : tool_run(execution, TOOL_SPIRV_VAL, WORDS("image"));
}

static int run_lld(struct execution *execution, struct words arguments) {
    if (*execution->tools.paths[TOOL_LLD])
        return tool_run(execution, TOOL_LLD, arguments);
    struct words command = tool_command(execution->diag->arena, "ld.lld", arguments);
    return backend->run_lld ? backend->run_lld(command, execution->diag)
                            : execution_refuse(execution);
}

/* lld's messages keep their symbols mangled, for the pipeline to match with the inputs', and so its
 * map does too. */
static struct bytes demangle_map(struct arena *arena, struct bytes map) {
    struct words lines = text_split(arena, bytes_to_text(arena, map), "\n");
    struct buffer out = {.arena = arena};
    VEC_EACH (line, lines) {
        const char *space = strrchr(*line, ' '), *last = space ? space + 1 : *line;
        buffer_printf(&out, "%.*s%s\n", (int)(last - *line), *line,
                      text_starts_with(last, "_Z") ? backend->demangle(arena, last) : last);
    }
    return buffer_bytes(&out);
}

static int run_linker(struct execution *execution, const struct link_parameters *parameters,
                      enum target_family family, struct words files, struct bytes *ret_map) {
    struct diag *diag = execution->diag;
    struct arena *arena = diag->arena;
    struct words command = {0};
    if (family == TARGET_NVPTX)
        WORDS_ADD(arena, command, "-arch", parameters->arch);
    else if (family == TARGET_AMDGPU)
        WORDS_ADD(arena, command, "-shared", "--no-undefined", "--no-demangle", "--threads=1");
    WORDS_ADD(arena, command, "-o", "image");
    if (parameters->writes_map)
        WORDS_ADD(arena, command, "-Map=map");
    words_append(arena, &command, parameters->linker_args);
    /* lld keeps symbols in the order in which it first hears of them. */
    VEC_EACH (name, parameters->symbol_order)
        WORDS_ADD(arena, command, text_format(arena, "--undefined=%s", *name));
    words_append(arena, &command, files);
    int r = family == TARGET_NVPTX   ? tool_run(execution, TOOL_NVLINK, command)
            : family == TARGET_SPIRV ? link_spirv(execution, parameters, command)
                                     : run_lld(execution, command);
    struct bytes image = {0};
    if (r == 0)
        r = scratch_read("image", &image, diag);
    execution_add_output(execution, image);
    if (r == 0 && parameters->writes_map)
        r = scratch_read("map", ret_map, diag);
    if (r == 0 && parameters->writes_map && family == TARGET_AMDGPU)
        *ret_map = demangle_map(arena, *ret_map);
    return r;
}

static int add_definitions(struct bytes file, struct map *defined, struct diag *diag) {
    if (format_of(file) == FORMAT_OTHER) {
        static const char directive[] = ".entry ";
        for (const char *at = bytes_to_text(diag->arena, file); (at = strstr(at, directive));) {
            at += sizeof directive - 1;
            map_add(defined, (struct bytes){(const uint8_t *)at, strcspn(at, "( \n")});
        }
        return 0;
    }
    struct summary summary = {0};
    int r = execution_summarise(file, &summary, diag);
    VEC_EACH (symbol, summary.symbols)
        if (symbol->binding >= BINDING_WEAK)
            map_add(defined, bytes_of(symbol->name));
    return r;
}

static int check_kernels(struct words kernels, struct blobs files, struct diag *diag) {
    struct map defined = {.arena = diag->arena};
    int r = 0;
    for (size_t i = 0; r == 0 && i < files.count; i++)
        r = add_definitions(files.items[i].bytes, &defined, diag);
    if (r < 0)
        return r;
    VEC_EACH (kernel, kernels)
        if (!map_has(&defined, bytes_of(*kernel)))
            r = diag_error(diag, -ENOENT, "the kernel %s is missing from the device image",
                           names_describe(diag->arena, *kernel));
    return r;
}

static struct kernel_fault check_amdgpu(struct arena *arena,
                                        const struct link_parameters *parameters,
                                        struct bytes image, struct usage kernels) {
    const char *processor = target_id_processor(arena, parameters->arch);
    struct settlement settlement = settlement_of(arena, processor, &parameters->needs);
    const char *kernel = settlement_find_unwritten(arena, &settlement, image);
    return kernel ? (struct kernel_fault){kernel, "has a descriptor that does not suit its callees"}
                  : needs_check_amdgpu(arena, processor, kernels, &parameters->needs);
}

/* A fault is no failure of this job: the program is then planned again. */
static void check_needs(struct execution *execution, const struct link_parameters *parameters,
                        enum target_family family, struct usage kernels,
                        struct image_report *report) {
    struct arena *arena = execution->diag->arena;
    const struct image_needs *needs = &parameters->needs;
    struct bytes image = execution->outputs.items[0].bytes;
    struct kernel_fault fault = {0};
    if (family == TARGET_AMDGPU)
        fault = check_amdgpu(arena, parameters, image, kernels);
    else if (needs->pointer_targets.count)
        fault = needs_check_cubin(arena, kernels, usage_of_cubin_functions(arena, image), needs);
    if (!fault.kernel && needs->has_openmp)
        fault = needs_check_openmp_modes(arena, image);
    report->faulty_kernel = fault.kernel;
    if (fault.kernel)
        report->fault = text_format(arena, "in units, the kernel %s %s",
                                    names_describe(arena, fault.kernel), fault.text);
}

int execute_link(struct execution *execution) {
    struct link_parameters parameters = {0};
    const struct target *target = NULL;
    if (!READ_PARAMETERS(execution, codec_link_parameters, &parameters) ||
        !(target = target_find(parameters.triple)) ||
        parameters.originals.count != execution->inputs.count)
        return execution_refuse(execution);

    bool is_linked_already = parameters.is_bitcode || target->image_is_assembly;
    if (is_linked_already && execution->inputs.count != 1)
        return diag_error(execution->diag, -EINVAL,
                          "an image of %s needs all of its device code as bitcode, for full LTO",
                          parameters.is_bitcode ? "bitcode" : "PTX");
    struct arena *arena = execution->diag->arena;
    struct words files = {0};
    struct usage usage = {0};
    struct image_report report = {0};
    if (is_linked_already)
        VEC_PUSH(arena, execution->outputs, execution->inputs.items[0]);
    int r = is_linked_already
                ? 0
                : objects_prepare(execution, &parameters, target->family, &files, &usage);
    if (r == 0 && !is_linked_already && target->family != TARGET_CPU)
        r = run_linker(execution, &parameters, target->family, files, &report.map);
    if (r < 0)
        return r;
    if (target->family == TARGET_NVPTX && !is_linked_already)
        usage = usage_of_cubin(arena, execution->outputs.items[0].bytes);
    report.usage = ENCODE(arena, codec_usage, &usage);
    if (parameters.needs.is_split && target->family != TARGET_CPU)
        check_needs(execution, &parameters, target->family, usage, &report);
    r = check_kernels(parameters.kernels, execution->outputs, execution->diag);
    execution_add_output(execution, ENCODE(arena, codec_image_report, &report));
    return r;
}
