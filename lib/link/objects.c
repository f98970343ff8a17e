#include "lib/link/objects.h"

#include "lib/link/suspects.h"
#include "lib/plan/names.h"
#include "lib/work/parameters.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* A large module is sliced by several jobs at once, each reading about this many instructions. */
enum { SLICE_JOB_INSTRUCTIONS = 40000 };

int job_conclude(const struct job *job, struct words originals, struct diag *diag) {
    VEC_EACH (message, job->result.messages)
        diag_add(diag, "%s", names_restore(diag->arena, originals, *message));
    if (job->result.status == JOB_NOT_PURE)
        return -ENOTSUP;
    return job->result.status == JOB_SUCCEEDED ? 0 : -EINVAL;
}

struct slice_batch {
    uint32_t module;
    struct bytes_list recipes;
    uint64_t size;
};

struct slice_place {
    uint32_t batch;
    uint32_t index;
};

struct slicing {
    VEC(struct slice_batch) batches;
    VEC(struct slice_place) places; /* for each slice of each unit, in order */
    uint32_t *open_batch;           /* for each module, its last batch's index plus 1 */
    struct map *known;              /* for each module, a recipe to the index of its place */
};

static void order_slice(struct arena *arena, struct slicing *slicing,
                        const struct unit_slice *slice) {
    slicing->known[slice->module].arena = arena;
    uint32_t next = (uint32_t)slicing->places.count;
    uint32_t first = *map_at(&slicing->known[slice->module], slice->recipe, next);
    if (first < next) {
        VEC_PUSH(arena, slicing->places, slicing->places.items[first]);
        return;
    }
    uint32_t *open = &slicing->open_batch[slice->module];
    if (!*open || slicing->batches.items[*open - 1].size > SLICE_JOB_INSTRUCTIONS) {
        VEC_PUSH(arena, slicing->batches, (struct slice_batch){.module = slice->module});
        *open = (uint32_t)slicing->batches.count;
    }
    struct slice_batch *batch = &slicing->batches.items[*open - 1];
    VEC_PUSH(arena, slicing->places,
             (struct slice_place){*open - 1, (uint32_t)batch->recipes.count});
    VEC_PUSH(arena, batch->recipes, slice->recipe);
    batch->size += slice->size;
}

/* Returns the bitcode of each slice of each unit, in order. */
static int cut_slices(struct runner *runner, const struct program *program, struct units units,
                      struct blobs *ret_slices, const char **suspects, struct diag *diag) {
    struct arena *arena = diag->arena;
    struct slicing slicing = {.open_batch = ARENA_NEW(arena, uint32_t, program->modules.count),
                              .known = ARENA_NEW(arena, struct map, program->modules.count)};
    VEC_EACH (unit, units)
        VEC_EACH (slice, unit->slices)
            order_slice(arena, &slicing, slice);

    struct jobs jobs = {0};
    VEC_EACH (batch, slicing.batches)
        VEC_PUSH(arena, jobs,
                 (struct job){.kind = JOB_SLICE,
                              .parameters = ENCODE(arena, codec_bytes_list, &batch->recipes),
                              .inputs = {&program->modules.items[batch->module].blob, 1, 1},
                              .cost = batch->size});
    int r = runner->run(runner, arena, jobs);
    for (size_t i = 0; r == 0 && i < jobs.count; i++) {
        r = job_conclude(&jobs.items[i], (struct words){0}, diag);
        if (r < 0)
            *suspects =
                text_format(arena, "device code from %s",
                            program->modules.items[slicing.batches.items[i].module].input->name);
    }
    if (r < 0)
        return r;

    *ret_slices = (struct blobs){0};
    VEC_EACH (place, slicing.places) {
        struct blobs outputs = jobs.items[place->batch].result.outputs;
        if (place->index >= outputs.count)
            return diag_error(diag, -EPROTO, "a worker returned too few slices");
        VEC_PUSH(arena, *ret_slices, outputs.items[place->index]);
    }
    return 0;
}

static struct job compile_job(struct arena *arena, struct compile_parameters *parameters,
                              struct blobs inputs, uint64_t cost) {
    return (struct job){.kind = JOB_COMPILE,
                        .parameters = ENCODE(arena, compile_parameters_code, parameters),
                        .inputs = inputs,
                        .tools = codegen_options_tools(&parameters->options),
                        .cost = cost};
}

/* All units' optimisation records make one file. `unit` tells their
 * other files apart. */
static void collect_files(struct arena *arena, const struct job *job,
                          const struct codegen_options *options, const char *unit,
                          struct words originals, struct device_objects *objects) {
    VEC_EACH (file, job->result.files) {
        struct bytes bytes = file->bytes;
        if (text_equal(file->name, UNDEFINED_FILE))
            continue;
        if (text_equal(file->name, "s") || text_equal(file->name, "yaml"))
            bytes = bytes_of(names_restore(arena, originals, bytes_to_text(arena, bytes)));
        if (text_equal(file->name, options->record_format)) {
            objects->record.arena = arena;
            buffer_append(&objects->record, bytes);
        } else {
            VEC_PUSH(arena, objects->files,
                     (struct side_file){text_format(arena, ".%s.%s%s.%s", options->triple,
                                                    options->arch, unit, file->name),
                                        bytes});
        }
    }
}

/* Returns `message` itself if it names none of the job's inputs. */
static const char *name_inputs(struct arena *arena, const char *message, struct words names) {
    struct buffer out = {.arena = arena};
    const char *copied = message;
    for (const char *at = message; (at = strstr(at, INPUT_LABEL)); at++) {
        char *end;
        unsigned long number = strtoul(at + strlen(INPUT_LABEL), &end, 10);
        if (*end != '>' || number >= names.count)
            continue;
        buffer_printf(&out, "%.*s%s", (int)(at - copied), copied, names.items[number]);
        copied = end + 1;
    }
    return copied == message ? message : text_format(arena, "%s%s", buffer_text(&out), copied);
}

static int read_undefined(const struct job *job, struct words *ret_undefined, struct diag *diag) {
    VEC_EACH (file, job->result.files)
        if (text_equal(file->name, UNDEFINED_FILE) &&
            DECODE(diag->arena, file->bytes, codec_words, ret_undefined) == 0)
            return 0;
    return diag_error(diag, -EBADMSG, "a worker did not say what its object refers to");
}

/* What is needed to make sense of a compile job's result. */
struct compiled {
    const struct job *job;
    const char *label; /* tells its side files from other units' */
    struct words originals;
    struct words input_names;
    struct words undefined; /* collecting sets it */
};

static int collect(struct compiled *compiled, const struct codegen_options *options,
                   struct device_objects *objects, struct diag *diag) {
    struct arena *arena = diag->arena;
    const struct job *job = compiled->job;
    collect_files(arena, job, options, compiled->label, compiled->originals, objects);
    VEC_EACH (output, job->result.outputs) {
        VEC_PUSH(arena, objects->blobs, *output);
        VEC_PUSH(arena, objects->originals, compiled->originals);
    }
    size_t first_message = diag->messages.count;
    int r = job_conclude(job, compiled->originals, diag);
    for (size_t i = first_message; i < diag->messages.count; i++) {
        const char *named = name_inputs(arena, diag->messages.items[i], compiled->input_names);
        objects->names_files |= named != diag->messages.items[i];
        diag->messages.items[i] = named;
    }
    if (r == 0)
        r = read_undefined(job, &compiled->undefined, diag);
    VEC_EACH (name, compiled->undefined)
        VEC_PUSH(arena, objects->undefined, names_restore(arena, compiled->originals, *name));
    return r;
}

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

int objects_from_units(const struct linker *linker, const struct program *program,
                       const struct codegen_options *options, struct late_references *late,
                       struct device_objects *objects, struct diag *diag) {
    struct arena *arena = diag->arena;
    struct graph graph = graph_build(arena, program);
    struct plan plan = plan_units(&graph, linker->split);
    struct units units = units_from_plan(&graph, &plan);
    struct blobs slices;
    int r = cut_slices(linker->runner, program, units, &slices, &objects->suspects, diag);
    if (r < 0)
        return r;

    struct jobs jobs = {0};
    size_t used = 0;
    struct words module_flags = differing_module_flags(arena, program);
    VEC_EACH (unit, units) {
        struct compile_parameters parameters = {*options, .is_unit = true, .exports = unit->exports,
                                                .late_callees = unit->late_callees,
                                                .module_flags = module_flags};
        parameters.options.partitions = 0;
        parameters.guards_openmp = program->languages & LANGUAGE_OPENMP;
        struct blobs inputs = {.items = slices.items + used, .count = unit->slices.count};
        used += inputs.count;
        VEC_PUSH(arena, jobs, compile_job(arena, &parameters, inputs, unit->cost));
    }
    r = linker->runner->run(linker->runner, arena, jobs);
    for (size_t i = 0; r == -EINTR && !objects->suspects && i < jobs.count; i++)
        if (jobs.items[i].result.status == JOB_KILLED)
            objects->suspects = suspects_in_unit(arena, program, &units.items[i]);
    for (size_t i = 0; r == 0 && i < jobs.count; i++) {
        const struct unit_plan *planned = &plan.units.items[i];
        VEC_PUSH(arena, objects->units,
                 (struct unit_account){planned->roots, planned->ties, &jobs.items[i]});
        const struct unit *unit = &units.items[i];
        struct compiled compiled = {&jobs.items[i], text_format(arena, ".unit%zu", i),
                                    unit->originals};
        for (size_t j = 0; compiled.job->result.messages.count && j < unit->slices.count; j++)
            VEC_PUSH(arena, compiled.input_names,
                     program->modules.items[unit->slices.items[j].module].input->name);
        r = collect(&compiled, options, objects, diag);
        if (r < 0)
            objects->suspects = suspects_in_unit(arena, program, unit);
        else
            objects->has_surprise |=
                late_check_unit(arena, program, unit, compiled.undefined, late);
    }
    return r;
}

int objects_from_whole_program(const struct linker *linker, const struct program *program,
                               const struct codegen_options *options, struct late_references *late,
                               struct device_objects *objects, struct diag *diag) {
    struct arena *arena = diag->arena;
    /* SPLIT=off promises stock's instructions, even where they are wrong. */
    struct compile_parameters parameters = {
        *options, .guards_openmp = program->languages & LANGUAGE_OPENMP &&
                                   linker->split != SPLIT_OFF && program->target->unit_cost &&
                                   !*options->pipeline};
    struct blobs inputs = {0};
    struct node_list roots = {0};
    struct compiled compiled = {.label = ""};
    uint64_t cost = 0;
    VEC_EACH (module, program->modules) {
        if (module->summary.is_native)
            continue;
        struct words overridden = {0};
        for (uint32_t i = 0; i < module->summary.symbols.count; i++) {
            const struct node *node = &program->nodes.items[module->first_node + i];
            bool prevails = node->definition == module->first_node + i;
            if (prevails && node->is_exported)
                VEC_PUSH(arena, parameters.exports, node->symbol->name);
            else if (!prevails && node->symbol->binding >= BINDING_WEAK)
                VEC_PUSH(arena, overridden, node->symbol->name);
            if (prevails && node->is_exported)
                VEC_PUSH(arena, roots, module->first_node + i);
            cost += node->symbol->kind == SYMBOL_FUNCTION ? node->symbol->size : 0;
        }
        VEC_PUSH(arena, parameters.overridden, overridden);
        VEC_PUSH(arena, inputs, module->blob);
        VEC_PUSH(arena, compiled.input_names, module->input->name);
    }
    /* LTO would drop these, as nothing calls them until afterwards. */
    words_append(arena, &parameters.exports, late->wanted);

    if (!inputs.count)
        return 0;
    struct job *job = ARENA_NEW(arena, struct job, 1);
    *job = compile_job(arena, &parameters, inputs, cost);
    compiled.job = job;
    VEC_PUSH(arena, objects->units, (struct unit_account){roots, .job = job});
    int r = linker->runner->run(linker->runner, arena, (struct jobs){job, 1, 1});
    if (r == -EINTR || (r == 0 && (r = collect(&compiled, options, objects, diag)) < 0))
        objects->suspects = suspects_in_program(arena, program);
    return r;
}
