/* The input is a program's summaries, as jobs give them to the daemon, which plans it. */
#include "lib/job/summary.h"

#include "lib/plan/contents.h"
#include "lib/plan/whole.h"
#include "lib/resolve/members.h"
#include "tests/fuzz/fuzz.h"

enum { MOST_MODULES = 100 };

static struct module read_module(struct codec *codec) {
    struct device_input *input = ARENA_NEW(codec->arena, struct device_input, 1);
    *input = (struct device_input){"input.o", .languages = LANGUAGE_HIP};
    struct module module = {.input = input};
    codec_bool(codec, &input->is_optional);
    CODEC_ENUM(codec, input->source, INPUT_HOST_LIBRARY + 1);
    codec_summary(codec, &module.summary);
    return module;
}

static void read_modules(struct codec *codec, struct modules *modules) {
    for (uint32_t left = codec_below(codec, 0, MOST_MODULES); left && !codec->failed; left--)
        VEC_PUSH(codec->arena, *modules, read_module(codec));
}

static void check_no_kernel_is_lost(struct arena *arena, const struct plan *plan) {
    const struct program *program = plan->placement.program;
    uint32_t *units_with = ARENA_NEW(arena, uint32_t, program->nodes.count);
    VEC_EACH (unit, plan->owners.units)
        VEC_EACH (root, unit->roots)
            units_with[*root]++;
    for (uint32_t node = 0; node < program->nodes.count; node++) {
        const struct symbol *symbol = program_symbol(program, node);
        bool is_kernel = symbol->kind == SYMBOL_FUNCTION && symbol->flags & SYMBOL_KERNEL &&
                         (symbol->binding == BINDING_WEAK || symbol->binding == BINDING_STRONG) &&
                         program_has_body(program, node);
        REQUIRE(is_kernel ? units_with[node] == 1 : units_with[node] <= 1);
    }
}

void fuzz_one(struct bytes input, struct diag *diag) {
    static const char *const triples[] = {"amdgcn-amd-amdhsa", "nvptx64-nvidia-cuda",
                                          "x86_64-pc-linux-gnu"};
    struct modules modules = {0};
    if (DECODE(diag->arena, input, read_modules, &modules) < 0) {
        fuzz_note_undecodable();
        return;
    }
    for (size_t i = 0; i < COUNT_OF(triples); i++) {
        struct device_options options = {.codegen = {triples[i], .runs_in_linker = i > 0}};
        struct program program;
        if (program_resolve(members_select(diag->arena, modules, (struct words){0}), &options,
                            &program, diag) < 0 ||
            whole_program_reason(diag->arena, &program, &options.codegen))
            continue;
        struct findings findings = {.arena = diag->arena};
        struct graph graph;
        struct plan plan;
        do {
            REQUIRE(findings.count <= 3 * program.nodes.count);
            graph = graph_build(diag->arena, &program, &findings);
        } while (!plan_units(diag->arena, &graph, input.size % 2 ? SPLIT_MAX : SPLIT_ON, &findings,
                             &plan));
        check_no_kernel_is_lost(diag->arena, &plan);
        REQUIRE(units_from_plan(diag->arena, &plan, (struct debug_policy){0}).count >=
                plan.owners.units.count);
    }
}
