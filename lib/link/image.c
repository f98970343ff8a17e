#include "lib/link/image.h"

#include "lib/link/candidates.h"
#include "lib/link/objects.h"
#include "lib/link/suspects.h"
#include "lib/plan/obstacle.h"
#include "lib/work/parameters.h"

#include <errno.h>
#include <string.h>

/* A late callee may have late callees of its own, but a long chain is not worth its compiles. */
enum { MAX_PLANS = 4 };

static const char *const units_did_not_link = "its units did not link";

bool image_wants_files(const struct image_request *request) {
    return request->options.codegen.keeps_temporaries || *request->options.codegen.record_format;
}

const char *image_file_name(struct arena *arena, const char *triple, const char *arch) {
    return text_format(arena, ".%.*s.%s.img", (int)strcspn(triple, "-"), triple,
                       *arch ? arch : "native");
}

/* LLVM's standard pipelines are safe on units. Another pass could, say, instrument each of them. */
static const char *find_unknown_pass(struct arena *arena, const char *pipeline) {
    static const char *const standard[] = {"default<", "lto<", "thinlto<", "no-op-module", NULL};
    struct words passes = text_split(arena, pipeline, ",()");
    VEC_EACH (pass, passes)
        if (!text_starts_with_one_of(*pass, standard))
            return *pass;
    return NULL;
}

static const char *why_one_module(struct arena *arena, const struct linker *linker,
                                  const struct program *program,
                                  const struct codegen_options *options) {
    if (linker->split == SPLIT_OFF)
        return "SPLIT is off";
    if (!program->target->unit_cost || options->emits_bitcode)
        return "this kind of image cannot be linked from parts";
    if (*options->pipeline && program->languages & LANGUAGE_OPENMP)
        return "only the default pipeline has the guard that OpenMP units need";
    const char *pass = find_unknown_pass(arena, options->pipeline);
    if (pass)
        return text_format(arena, "the pass '%s' may need the whole program", pass);
    if (text_equal(options->record_format, "bitstream"))
        return "optimisation records in the bitstream format cannot be joined";
    const char *reason = obstacle_to_cutting(arena, program, options);
    return !reason && linker->cpu_units_failed && program->target->family == TARGET_CPU
               ? units_did_not_link
               : reason;
}

/* The offload runtime reads a profile's counters and records in the order of their symbols, and
 * takes that for their order in memory. It is so when lld runs LTO itself and reads the symbols
 * from the bitcode, but an object lists them as its code first uses them. */
static struct words profile_symbols(struct arena *arena, const struct program *program) {
    struct words names = {0};
    for (uint32_t i = 0; i < program->nodes.count; i++) {
        const struct node *node = &program->nodes.items[i];
        const char *name = node->symbol->name;
        if (node->is_exported && node->definition == i &&
            (text_starts_with(name, "__profc_") || text_starts_with(name, "__profd_")))
            VEC_PUSH(arena, names, name);
    }
    return names;
}

static int link_objects(const struct linker *linker, const struct program *program,
                        const struct device_options *options, struct device_objects objects,
                        struct linked_image *linked, struct diag *diag) {
    struct arena *arena = diag->arena;
    VEC_EACH (module, program->modules) {
        if (module->summary.is_native && module->input->source != INPUT_HOST_LIBRARY) {
            VEC_PUSH(arena, objects.blobs, module->blob);
            VEC_PUSH(arena, objects.originals, (struct words){0});
        }
    }
    struct link_parameters parameters = {
        .triple = options->codegen.triple,
        .arch = options->codegen.arch,
        .linker_args = options->linker_args,
        .is_bitcode = options->codegen.emits_bitcode,
        .runs_spirv_opt = options->runs_spirv_opt,
        .originals = {.items = objects.originals.items, .count = objects.originals.count},
        .kernels = program_kernels(arena, program)};
    if (program->target->family == TARGET_AMDGPU && !linker->version->wrapper_runs_lto)
        parameters.symbol_order = profile_symbols(arena, program);
    struct job job = {.kind = JOB_LINK,
                      .parameters = ENCODE(arena, link_parameters_code, &parameters),
                      .inputs = objects.blobs,
                      .tools = device_options_link_tools(options)};
    int r = linker->runner->run(linker->runner, arena, (struct jobs){&job, 1, 1});
    if (r < 0)
        return r;
    if (job.result.status != JOB_SUCCEEDED)
        imports_explain(program_imports(arena, program),
                        words_join(arena, job.result.messages, "\n"), diag);
    r = job_conclude(&job, (struct words){0}, diag);
    if (job.result.status == JOB_CRASHED)
        diag_add(diag, "note: while linking %s", suspects_in_program(arena, program));
    linked->parts = job.result.outputs;
    linked->work_ms += job.result.work_ms;
    VEC_EACH (usage, job.result.files)
        linked->account.usage = usage->bytes;
    return r;
}

/* What stays the same, or is learnt, while an image is planned again. */
struct image_build {
    const struct linker *linker;
    const struct device_options *options;
    struct modules candidates;
    struct late_references late;
    struct linked_image *linked;
};

static int resolve(struct image_build *build, struct diag *diag) {
    struct arena *arena = diag->arena;
    struct program *program = ARENA_NEW(arena, struct program, 1);
    int r = program_resolve(program_select_modules(arena, build->candidates, build->late.wanted),
                            build->options, build->linker->version, program, diag);
    if (r < 0)
        return r;
    program_add_late_calls(arena, program, build->late.calls);
    build->linked->account.program = program;
    return 0;
}

static int compile(struct image_build *build, struct device_objects *ret_objects,
                   struct diag *diag) {
    struct linked_image *linked = build->linked;
    struct image_account *account = &linked->account;
    const struct codegen_options *codegen = &build->options->codegen;
    account->obstacle = why_one_module(diag->arena, build->linker, account->program, codegen);
    if (!account->obstacle && build->late.unsplit_reason) {
        account->obstacle = build->late.unsplit_reason;
        linked->was_retried = true;
    }
    linked->was_split = !account->obstacle;
    *ret_objects = (struct device_objects){0};
    int r = (linked->was_split ? objects_from_units : objects_from_whole_program)(
        build->linker, account->program, codegen, &build->late, ret_objects, diag);
    /* A unit that failed before says better than the whole program where the trouble is. */
    if (!linked->suspects)
        linked->suspects = ret_objects->suspects;
    if (ret_objects->suspects && !ret_objects->names_files)
        diag_add(diag, "note: while compiling %s", linked->suspects);
    return r;
}

/* Compiles until the objects refer only to what was planned: see lib/plan/late.h. The units that a
 * new plan leaves as they were come from the cache. */
static int compile_as_planned(struct image_build *build, struct device_objects *ret_objects,
                              struct diag *diag) {
    for (int plans = 1;; plans++) {
        int r = compile(build, ret_objects, diag);
        if (r < 0)
            return r;
        bool needs_members =
            late_check_members(diag->arena, build->linked->account.program, build->candidates,
                               ret_objects->undefined, &build->late);
        if (!needs_members && !ret_objects->has_surprise)
            return 0;
        if (plans == MAX_PLANS && !build->late.unsplit_reason)
            build->late.unsplit_reason = "compiling kept adding calls that no plan had foreseen";
        build->linked->was_replanned |= needs_members || !build->late.unsplit_reason;
        diag->messages = (struct words){0};
        if ((r = resolve(build, diag)) < 0)
            return r;
    }
}

static int compile_and_link(struct image_build *build, struct diag *diag) {
    struct linked_image *linked = build->linked;
    struct device_objects objects;
    int r = compile_as_planned(build, &objects, diag);
    if (r < 0)
        return r;
    const struct program *program = linked->account.program;
    linked->image.languages = program->languages;
    if (program->target->family == TARGET_CPU)
        linked->image.imports = program_imports(diag->arena, program);
    linked->is_particular |= objects.names_files;
    linked->account.units = objects.units;
    linked->units = (uint32_t)objects.units.count;
    VEC_EACH (unit, objects.units)
        linked->work_ms += unit->job->result.work_ms;
    linked->files = objects.files;
    const struct codegen_options *codegen = &build->options->codegen;
    if (*codegen->record_format)
        VEC_PUSH(diag->arena, linked->files,
                 (struct side_file){
                     text_format(diag->arena, "%s.opt.ld.%s",
                                 image_file_name(diag->arena, codegen->triple, codegen->arch),
                                 codegen->record_format),
                     buffer_bytes(&objects.record)});
    return link_objects(build->linker, program, build->options, objects, linked, diag);
}

static int build_image(const struct linker *linker, const struct image_request *request,
                       struct blobs inputs, struct linked_image *linked, struct diag *diag) {
    struct image_build build = {linker, &request->options, .linked = linked};
    int r = candidates_summarise(linker->runner, request, inputs, &build.candidates, diag);
    if (r == 0)
        r = resolve(&build, diag);
    if (r < 0 || !linked->account.program->modules.count)
        return r;
    struct codegen_options codegen = request->options.codegen;
    linked->account.options_hash =
        bytes_hash(ENCODE(diag->arena, codegen_options_code, &codegen)) + linker->split;
    r = compile_and_link(&build, diag);
    if (r != -EINVAL || !linked->was_split)
        return r;

    /* Only the unsplit link's verdict counts: it may have optimised the trouble away. */
    linked->retry_cause = diag->messages;
    linked->is_particular = true;
    diag->messages = (struct words){0};
    build.late.unsplit_reason = units_did_not_link;
    return compile_and_link(&build, diag);
}

void image_describe(struct codec *codec, const struct linker *linker, struct image_request *request,
                    struct blobs inputs, struct job *shortcut) {
    codec_below(codec, linker->split, SPLIT_MODE_COUNT);
    device_options_code(codec, &request->options);
    uint64_t count = inputs.count;
    codec_u64(codec, &count);
    for (size_t i = 0; i < inputs.count; i++) {
        codec_u32(codec, &request->inputs.items[i].languages);
        codec_bool(codec, &request->inputs.items[i].is_optional);
        codec_bool(codec, &request->inputs.items[i].is_builtin);
        codec_below(codec, request->inputs.items[i].source, INPUT_HOST_LIBRARY);
        VEC_PUSH(codec->arena, shortcut->inputs, inputs.items[i]);
    }
    shortcut->tools |= codegen_options_tools(&request->options.codegen) |
                       device_options_link_tools(&request->options);
}

static struct job shortcut_for(struct arena *arena, const struct linker *linker,
                               struct image_request *request, struct blobs inputs) {
    struct job shortcut = {.kind = JOB_SHORTCUT};
    struct codec codec = codec_writer(arena);
    codec_text(&codec, &(const char *){"image"});
    image_describe(&codec, linker, request, inputs, &shortcut);
    shortcut.parameters = codec_flatten(&codec);
    return shortcut;
}

int image_link(const struct linker *linker, struct image_request *request, struct blobs inputs,
               struct linked_image *ret_image, struct diag *diag) {
    struct runner *runner = linker->runner;
    struct arena *arena = diag->arena;
    struct diag own = {.arena = arena};
    struct linked_image linked = {.image = {.triple = request->options.codegen.triple,
                                            .arch = request->options.codegen.arch}};
    linked.account.target = text_format(arena, "%s%s%s", linked.image.triple,
                                        *linked.image.arch ? " " : "", linked.image.arch);

    /* A shortcut's outputs are the image, then a byte for its languages. A CPU target has none,
     * because its imports name input files, which are in no key. */
    bool has_shortcut =
        target_find(linked.image.triple)->family != TARGET_CPU && !image_wants_files(request);
    struct job shortcut = shortcut_for(arena, linker, request, inputs);
    struct blobs *outputs = &shortcut.result.outputs;
    int r = 0;
    if (has_shortcut && runner->recall(runner, arena, &shortcut) && outputs->count == 2 &&
        outputs->items[1].bytes.size == 1) {
        linked.parts = (struct blobs){outputs->items, 1, 1};
        linked.image.languages = outputs->items[1].bytes.data[0];
        linked.units = shortcut.result.units;
        linked.work_ms = shortcut.result.work_ms;
        linked.account.origin = shortcut.origin;
        VEC_EACH (usage, shortcut.result.files)
            linked.account.usage = usage->bytes;
        own.messages = shortcut.result.messages;
    } else {
        r = build_image(linker, request, inputs, &linked, &own);
        if (r == 0 && has_shortcut && !linked.is_particular && linked.parts.count == 1) {
            uint8_t *languages = ARENA_NEW(arena, uint8_t, 1);
            *languages = (uint8_t)linked.image.languages;
            shortcut.result = (struct job_result){
                .messages = own.messages, .units = linked.units, .work_ms = linked.work_ms};
            VEC_PUSH(arena, shortcut.result.files,
                     (struct side_file){linked.account.target, linked.account.usage});
            VEC_PUSH(arena, *outputs, linked.parts.items[0]);
            VEC_PUSH(arena, *outputs, runner->identify((struct bytes){languages, 1}));
            runner->remember(runner, &shortcut);
        }
    }
    words_append(arena, &diag->messages, own.messages);
    VEC_EACH (part, linked.parts)
        VEC_PUSH(arena, linked.image.parts, part->bytes);
    if (r == 0)
        *ret_image = linked;
    return r;
}
