#include "lib/pipeline/candidates.h"

#include "lib/inputs/format.h"
#include "lib/pipeline/objects.h"

#include <errno.h>

static struct job summarise_job(const struct device_options *options, struct blob *input) {
    struct job job = {JOB_SUMMARISE, .inputs = {input, 1, 1}, .cost = input->bytes.size};
    if (device_options_link_tools(options) & TOOL_BIT(TOOL_NVLINK) &&
        format_is_from_nvcc(input->bytes)) {
        job.parameters = bytes_of(options->codegen.arch);
        job.tools = TOOL_BIT(TOOL_NVLINK);
    }
    return job;
}

static struct module module_of_host_member(struct arena *arena, struct host_members members,
                                           uint32_t index) {
    const struct host_member *member = &members.items[index];
    struct device_input *input = ARENA_NEW(arena, struct device_input, 1);
    *input = (struct device_input){member->name, .is_optional = true, .source = INPUT_HOST_LIBRARY};
    struct module module = {input, .summary = {.is_native = true}, .host_member = index};
    VEC_EACH (symbol, member->symbols) {
        enum binding defined = symbol->is_weak ? BINDING_WEAK : BINDING_STRONG;
        enum binding undefined = symbol->is_weak ? BINDING_WEAK_UNDEFINED : BINDING_UNDEFINED;
        VEC_PUSH(arena, module.summary.symbols,
                 (struct symbol){symbol->name, .binding = symbol->is_defined ? defined : undefined,
                                 .flags = symbol->is_shadowed ? SYMBOL_SHADOWED : 0});
    }
    return module;
}

int candidates_summarise(struct runner *runner, const struct image_request *request,
                         struct blobs inputs, struct modules *ret_candidates, struct diag *diag) {
    struct arena *arena = diag->arena;
    struct jobs jobs = {0};
    VEC_EACH (input, inputs)
        VEC_PUSH(arena, jobs, summarise_job(&request->options, input));
    int r = runner->run(runner, arena, jobs);

    struct modules modules = {0};
    for (size_t i = 0; r == 0 && i < jobs.count; i++) {
        const struct job_result *result = &jobs.items[i].result;
        struct module module = {.input = &request->inputs.items[i], .blob = inputs.items[i]};
        if (result->status == JOB_NOT_PURE)
            return -ENOTSUP;
        if (result->status != JOB_SUCCEEDED || result->outputs.count != 1 ||
            DECODE(arena, result->outputs.items[0].bytes, summary_code, &module.summary) < 0) {
            r = diag_error(diag, -EBADMSG, "%s: cannot read its device code for %s",
                           module.input->name, request->options.codegen.triple);
            job_conclude(&jobs.items[i], (struct words){0}, diag);
        }
        VEC_PUSH(arena, modules, module);
    }
    for (uint32_t i = 0; i < request->host_members.count; i++)
        VEC_PUSH(arena, modules, module_of_host_member(arena, request->host_members, i));
    if (r == 0)
        *ret_candidates = modules;
    return r;
}
