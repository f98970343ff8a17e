/* Has units masked before they are compiled, and restored afterwards: see lib/debug/mask.h. A unit
 * for which either fails is planned again, with its real values. */
#include "lib/pipeline/steps.h"

#include <string.h>

const char *image_why_unmasked(const struct image_link *link) {
    const struct codegen_options *options = &link->request->options.codegen;
    if (options->keeps_temporaries || *options->record_format)
        return "the link asks for temporaries or an optimisation record";
    /* Other remarks may give a line as its distance from another, which we could not restore. */
    VEC_EACH (word, options->llvm_args)
        if (strstr(*word, "pass-remarks") && !text_ends_with(*word, "=kernel-resource-usage"))
            return "the link asks for optimisation remarks";
    return NULL;
}

const char *image_dwo_path(struct arena *arena, const struct image_link *link, size_t unit) {
    const struct device_options *options = &link->request->options;
    if (!*options->dwo_dir || options->codegen.emits_bitcode)
        return "";
    /* HIP's old driver gives every architecture the same folder. */
    const char *arch = options->codegen.arch;
    return text_format(arena, "%s/%s%s%zu.dwo", options->dwo_dir, arch, *arch ? "." : "", unit);
}

static void keep_real_values(struct image_link *link, const struct unit *unit,
                             const struct job *job) {
    const char *reason = text_format(&link->attempt.arena, "a unit could not do without them: %s",
                                     diag_cause(&(struct diag){.messages = job->result.messages}));
    if (!unit->roots.count)
        findings_add(&link->findings, (struct finding){FINDING_ONE_MODULE, reason});
    VEC_EACH (root, unit->roots)
        findings_add(&link->findings,
                     (struct finding){FINDING_CANNOT_MASK, reason,
                                      program_symbol(link->provenance.program, *root)});
}

static bool has_debug_info(const struct image_link *link, const struct unit_slice *slice) {
    return link->provenance.program->modules.items[slice->module].summary.has_debug_info;
}

static struct job mask_job(struct image_link *link, size_t index) {
    struct arena *arena = &link->attempt.slice_arena;
    const struct unit *unit = &link->attempt.units.items[index];
    struct words originals = {0};
    words_append(arena, &originals, unit->originals);
    WORDS_ADD(arena, originals, image_dwo_path(arena, link, index));
    struct job job = {JOB_MASK, ENCODE(arena, codec_words, &originals), .cost = unit->cost,
                      .defers_outputs = true};
    for (size_t i = 0; i < unit->slices.count; i++)
        if (has_debug_info(link, &unit->slices.items[i]))
            VEC_PUSH(arena, job.inputs, link->attempt.bitcode[index].items[i]);
    return job;
}

enum outcome step_mask(struct image_link *link) {
    struct attempt *attempt = &link->attempt;
    struct jobs jobs = {0};
    for (size_t i = 0; i < attempt->units.count; i++)
        if (attempt->units.items[i].parameters.is_masked)
            VEC_PUSH(&attempt->slice_arena, jobs, mask_job(link, i));
    if (!jobs.count)
        return OUTCOME_DONE;
    struct runner *runner = link->pipeline->runner;
    enum outcome outcome = runner->run(runner, &attempt->slice_arena, jobs);
    attempt->masks = ARENA_NEW(&attempt->slice_arena, struct blob, attempt->units.count);
    for (size_t i = 0, next = 0; outcome == OUTCOME_DONE && i < attempt->units.count; i++) {
        const struct unit *unit = &attempt->units.items[i];
        if (!unit->parameters.is_masked)
            continue;
        const struct job *job = &jobs.items[next++];
        if (job->result.outcome != OUTCOME_DONE ||
            job->result.outputs.count != job->inputs.count + 1) {
            keep_real_values(link, unit, job);
            continue;
        }
        const struct blob *output = job->result.outputs.items;
        for (size_t slice = 0; slice < unit->slices.count; slice++)
            if (has_debug_info(link, &unit->slices.items[slice]))
                attempt->bitcode[i].items[slice] = *output++;
        attempt->masks[i] = *output;
    }
    return outcome;
}

static bool has_one_object(const struct job *job) {
    return job->result.outcome == OUTCOME_DONE && job->result.outputs.count == 1;
}

static struct job restore_job(struct image_link *link, size_t index) {
    struct arena *arena = &link->attempt.slice_arena;
    const struct job *compiled = &link->attempt.compiled.items[index];
    struct restore_parameters parameters = {link->request->options.codegen,
                                            compiled->result.messages};
    parameters.options.ptxas_args = ptxas_limit_registers(
        arena, parameters.options.ptxas_args, link->attempt.units.items[index].most_registers);
    struct job job = {JOB_RESTORE, ENCODE(arena, codec_restore_parameters, &parameters),
                      .tools = compiled->tools, .cost = compiled->cost};
    VEC_PUSH(arena, job.inputs, link->attempt.masks[index]);
    VEC_PUSH(arena, job.inputs, compiled->result.outputs.items[0]);
    if (link->attempt.reports[index].dwo.size)
        VEC_PUSH(arena, job.inputs,
                 link->pipeline->runner->identify(link->attempt.reports[index].dwo));
    return job;
}

enum outcome step_restore(struct image_link *link) {
    struct attempt *attempt = &link->attempt;
    size_t known = link->findings.count;
    struct jobs jobs = {0};
    for (size_t i = 0; i < attempt->compiled.count; i++) {
        if (!attempt->units.items[i].parameters.is_masked)
            continue;
        /* If it has an error, its message must have real values too. */
        if (has_one_object(&attempt->compiled.items[i]))
            VEC_PUSH(&attempt->slice_arena, jobs, restore_job(link, i));
        else
            keep_real_values(link, &attempt->units.items[i], &attempt->compiled.items[i]);
    }
    if (!jobs.count || link->findings.count > known)
        return OUTCOME_DONE;
    struct runner *runner = link->pipeline->runner;
    enum outcome outcome = runner->run(runner, &attempt->arena, jobs);
    for (size_t i = 0, next = 0; outcome == OUTCOME_DONE && i < attempt->units.count; i++) {
        if (!attempt->units.items[i].parameters.is_masked)
            continue;
        struct job *job = &jobs.items[next++];
        struct unit_report restored = {0};
        if (job->result.outputs.count)
            REPORT_TAKE(&attempt->arena, job, codec_unit_report, &restored);
        if (!has_one_object(job))
            keep_real_values(link, &attempt->units.items[i], job);
        attempt->reports[i].undefined = restored.undefined;
        attempt->reports[i].dwo = restored.dwo;
        job->result.work_ms += attempt->compiled.items[i].result.work_ms;
        attempt->compiled.items[i].result = job->result;
    }
    return outcome;
}
