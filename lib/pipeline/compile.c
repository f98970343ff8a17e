/* Has the units compiled, and checks what their objects refer to. */
#include "lib/job/parameters.h"
#include "lib/pipeline/job_messages.h"
#include "lib/pipeline/steps.h"
#include "lib/plan/names.h"

#include <stdlib.h>
#include <string.h>

/* A late callee may have late callees of its own, but a long chain is not worth its compiles. */
enum { MAX_PLANS = 4 };

/* Stock compiles all code under the merged flags of all modules, such as the version of the code
 * object. A unit has slices of only some modules, so it is given the others' flags too. */
static struct words differing_module_flags(struct arena *arena, const struct program *program) {
    struct words distinct = {0};
    struct map seen = {.arena = arena};
    VEC_EACH (module, program->modules) {
        const char *flags = module->summary.module_flags;
        if (flags && *flags && map_add(&seen, bytes_of(flags)))
            VEC_PUSH(arena, distinct, flags);
    }
    VEC_SORT(distinct, words_compare);
    return distinct.count > 1 ? distinct : (struct words){0};
}

static struct compile_parameters common_parameters(struct image_link *link) {
    const struct program *program = link->provenance.program;
    struct compile_parameters parameters = {link->request->options.codegen,
                                            .is_unit = image_is_split(link),
                                            .is_fallback = link->was_retried};
    /* SPLIT=off promises stock's instructions, even where they are wrong. */
    parameters.guards_openmp = program->has_openmp && link->pipeline->split != SPLIT_OFF &&
                               program->target->unit_cost && !*parameters.options.pipeline;
    if (parameters.is_unit) {
        parameters.options.partitions = 0;
        parameters.options.llvm_args =
            llvm_options_for_unit(&link->attempt.arena, parameters.options.llvm_args);
        parameters.module_flags = differing_module_flags(&link->attempt.arena, program);
    }
    return parameters;
}

static struct job compile_job(struct attempt *attempt, struct compile_parameters parameters,
                              size_t index) {
    struct arena *arena = &attempt->slice_arena;
    const struct unit *unit = &attempt->units.items[index];
    parameters.pointers = unit->pointers;
    if (unit->pointers.calls_other_units)
        memcpy(parameters.pointers.registers, attempt->callee_registers,
               sizeof attempt->callee_registers);
    parameters.needs_second_caller = unit->needs_second_caller;
    parameters.has_dynamic_lds = unit->has_dynamic_lds;
    parameters.is_masked = unit->is_masked;
    parameters.exports = unit->exports;
    parameters.late_callees = unit->late_callees;
    for (size_t i = 0; !parameters.is_unit && i < unit->slices.count; i++)
        VEC_PUSH(arena, parameters.overridden, unit->slices.items[i].overridden);
    return (struct job){.kind = JOB_COMPILE,
                        .parameters = ENCODE(arena, compile_parameters_code, &parameters),
                        .inputs = attempt->bitcode[index],
                        .tools = codegen_options_tools(&parameters.options),
                        .cost = unit->cost,
                        .has_no_code = !unit->has_code};
}

static void note_failed_unit(struct image_link *link, const struct unit *unit) {
    const struct program *program = link->provenance.program;
    job_note_subject(link, image_is_split(link) ? job_subject_of_unit(&link->arena, program, unit)
                                                : job_subject_of_program(&link->arena, program));
}

/* Compiles either the units whose kernels need the registers of other units' functions, or the
 * rest, which report how many those are. */
static enum outcome compile_units(struct image_link *link, struct compile_parameters common,
                                  bool callers) {
    struct attempt *attempt = &link->attempt;
    struct arena *arena = &attempt->slice_arena;
    struct jobs jobs = {0};
    for (size_t i = 0; i < attempt->units.count; i++) {
        const struct unit *unit = &attempt->units.items[i];
        if (unit->pointers.calls_other_units != callers)
            continue;
        common.dwo_name = image_dwo_path(arena, link, i);
        /* step_mask has made it the next original. */
        if (unit->is_masked && *common.dwo_name)
            common.dwo_name = text_format(arena, PLACEHOLDER_PREFIX "%zux", unit->originals.count);
        VEC_PUSH(arena, jobs, compile_job(attempt, common, i));
    }
    struct runner *runner = link->pipeline->runner;
    enum outcome outcome = jobs.count ? runner->run(runner, &attempt->arena, jobs) : OUTCOME_DONE;
    for (size_t i = 0, next = 0; next < jobs.count; i++) {
        if (attempt->units.items[i].pointers.calls_other_units != callers)
            continue;
        attempt->compiled.items[i] = jobs.items[next++];
        if (outcome != OUTCOME_DONE || !attempt->units.items[i].pointers.reports_registers)
            continue;
        struct call_report report; /* step_check_references notices if there is none */
        call_report_read(arena, attempt->compiled.items[i].result.files, &report);
        registers_raise(attempt->callee_registers, report.registers);
    }
    return outcome;
}

enum outcome step_compile(struct image_link *link) {
    struct attempt *attempt = &link->attempt;
    struct compile_parameters common = common_parameters(link);
    attempt->compiled = (struct jobs){ARENA_NEW(&attempt->arena, struct job, attempt->units.count),
                                      attempt->units.count};
    enum outcome outcome = compile_units(link, common, /* callers = */ false);
    if (outcome == OUTCOME_DONE)
        outcome = compile_units(link, common, /* callers = */ true);
    for (size_t i = 0; outcome != OUTCOME_DONE && i < attempt->compiled.count; i++) {
        if (attempt->compiled.items[i].result.outcome == OUTCOME_KILLED) {
            note_failed_unit(link, &attempt->units.items[i]);
            break;
        }
    }
    return outcome;
}

enum outcome step_report_units(struct image_link *link) {
    struct attempt *attempt = &link->attempt;
    arena_clear(&attempt->slice_arena);
    for (size_t i = 0; i < attempt->compiled.count; i++) {
        const struct job *job = &attempt->compiled.items[i];
        const struct unit *unit = &attempt->units.items[i];
        bool names_file = job_pass_on_for_unit(link, job, unit);
        link->is_particular |= names_file;
        if (job->result.outcome == OUTCOME_DONE)
            continue;
        if (!names_file)
            note_failed_unit(link, unit);
        return job->result.outcome;
    }
    return OUTCOME_DONE;
}

static bool read_undefined(struct arena *arena, const struct job *job, struct words *ret_names) {
    VEC_EACH (file, job->result.files)
        if (text_equal(file->name, UNDEFINED_FILE))
            return DECODE(arena, file->bytes, codec_words, ret_names) == 0;
    return false;
}

bool step_check_references(struct image_link *link) {
    struct attempt *attempt = &link->attempt;
    const struct program *program = link->provenance.program;
    struct late_references *late = &link->late;
    struct words all_undefined = {0}, undefined_in_code = {0};
    bool has_surprise = false, calls_indirectly = false;
    attempt->reports = ARENA_NEW(&attempt->arena, struct call_report, attempt->compiled.count);
    for (size_t i = 0; i < attempt->compiled.count; i++) {
        const struct unit *unit = &attempt->units.items[i];
        struct words undefined = {0};
        const struct job *job = &attempt->compiled.items[i];
        struct call_report *calls = &attempt->reports[i];
        if (!(read_undefined(&attempt->arena, job, &undefined) &&
              call_report_read(&attempt->arena, job->result.files, calls)) &&
            image_is_split(link)) {
            late->unsplit_reason = "a worker did not say what a unit refers to";
            return false;
        }
        VEC_EACH (name, undefined)
            *name = names_restore(&attempt->arena, unit->originals, *name);
        if (image_is_split(link))
            has_surprise |= late_check_unit(&link->arena, program, unit, undefined, late);
        if (attempt->addressed.count) {
            struct words callees = calls->direct_callees;
            VEC_EACH (name, callees)
                *name = names_restore(&attempt->arena, unit->originals, *name);
            has_surprise |= late_check_direct_calls(
                &link->arena, program, unit, &attempt->addressed, callees, !link->plans, late);
        }
        words_append(&attempt->arena, &all_undefined, undefined);
        if (unit->has_code)
            words_append(&attempt->arena, &undefined_in_code, undefined);
        calls_indirectly |= calls->kernels.count > 0;
    }
    bool needs_members =
        late_check_members(&link->arena, program, link->candidates, all_undefined, late);
    /* What is unused can be told only once the units with code are final. */
    if (!needs_members && !has_surprise && calls_indirectly && attempt->variables.count)
        has_surprise = late_check_tables(&link->arena, program, attempt->units, &attempt->variables,
                                         undefined_in_code, late);
    if (!needs_members && !has_surprise)
        return true;
    if (++link->plans >= MAX_PLANS && !late->unsplit_reason)
        late->unsplit_reason = "compiling kept adding calls that no plan had foreseen";
    link->was_replanned |= needs_members || !late->unsplit_reason;
    return false;
}
