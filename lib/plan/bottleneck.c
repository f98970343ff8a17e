#include "lib/plan/bottleneck.h"

/* The functions of a unit that have one verdict. */
struct share {
    uint64_t size;
    uint32_t count;
    uint32_t largest;
};

static const struct bottleneck of_verdicts[VERDICT_COUNT] = {
    [VERDICT_INLINED] = {"LLVM may inline it",
                         "Mark such functions noinline, so that they can be compiled apart."},
    [VERDICT_SMALL] = {"it is too small to be worth a call between units",
                       "With SPLIT=max, every noinline function is compiled apart."},
    [VERDICT_UNUSUAL] =
        {"it is variadic, 'used', or a library function, has an alias, or is called by a runtime",
         "Move its work into an ordinary noinline function."},
    [VERDICT_TRAIT] = {NULL, "Move that use out of the function, or the rest of its work into a "
                             "noinline function that has no such use."},
    [VERDICT_TIED_POINTERS] =
        {NULL,
         "Move the rest of its work into a noinline function that uses no function pointers."},
    [VERDICT_BLOCK_MEMORY] =
        {"apart from them, its shared memory could take more room than under the stock tools",
         "Declare the shared memory in the kernel, and pass the function a pointer to it."},
    [VERDICT_OPENMP_CALLER] = {"OpenMP's optimiser has to see it, to run its kernel on all threads "
                               "or to keep a local on the stack",
                               "Call it from a combined construct such as 'target teams distribute "
                               "parallel for', with no address of a local."},
    [VERDICT_RECURSION] = {"it is part of a recursion, whose frames would grow",
                           "With SPLIT=max it is compiled apart, and may need a larger stack."},
    [VERDICT_FUNCTION_ARGUMENT] =
        {"it is passed a function, which LLVM may find it to call",
         "Move the rest of its work into a noinline function that is passed none."},
    [VERDICT_FOLDED_ARGUMENT] = {"every call passes it a value that LLVM may find to be a constant",
                                 "Define that value where the calls can see it, as in a header."},
    [VERDICT_UNKNOWN_STACK] = {"its kernel reaches a recursion or an array of variable size, and "
                               "LLVM may yet find the size of the stack",
                               "Give such arrays a fixed size, and turn recursions into loops."},
};

static void add_to_share(struct share *share, const struct inlining *inlining, uint32_t node) {
    share->size += inlining[node].size;
    if (!share->count++ || inlining[node].size > inlining[share->largest].size)
        share->largest = node;
}

static struct bottleneck explain_callees(struct arena *arena, const struct placement *placement,
                                         struct share share, const struct findings *findings) {
    enum verdict verdict = placement->cuts.verdicts[share.largest];
    struct bottleneck why = of_verdicts[verdict];
    const struct finding *finding = findings_first(findings, FINDING_NO_CUTS);
    if (verdict == VERDICT_TRAIT)
        why.cause = text_format(arena, "it uses %s",
                                traits_describe(arena, placement->graph, share.largest,
                                                cuts_obstacles(placement->program)));
    else if (verdict == VERDICT_TIED_POINTERS)
        why.cause =
            text_format(arena, "it uses function pointers, and %s", placement->pointers.why_tied);
    else if (verdict == VERDICT_FINDING)
        why.cause = (finding ? finding : findings_first(findings, FINDING_KEEP_CALLEES))->text;
    const char *name = program_describe(arena, placement->program, share.largest);
    why.cause = share.count == 1
                    ? text_format(arena, "%s stays with its callers: %s", name, why.cause)
                    : text_format(arena, "%u functions stay with their callers, such as %s: %s",
                                  share.count, name, why.cause);
    return why;
}

static bool is_inlined(const void *inlining, uint32_t node) {
    return !((const struct inlining *)inlining)[node].is_out_of_line;
}

static struct bottleneck explain_body(struct arena *arena, struct walker *walker,
                                      const struct placement *placement, uint32_t body) {
    const struct program *program = placement->program;
    struct node_list parts =
        walker_list(walker, placement->reach->uses[body], is_inlined, placement->inlining);
    uint64_t of_other_files = 0;
    VEC_EACH (part, parts)
        if (is_inlined(placement->inlining, *part) &&
            callers_of(placement->callers, *part)->has_other_file)
            of_other_files += placement->inlining[*part].size;
    const char *name = program_describe(arena, program, body);
    if (2 * of_other_files >= placement->inlining[body].size)
        return (struct bottleneck){
            text_format(arena, "the functions of other files are inlined into %s", name),
            "With SPLIT=files, calls between files stay calls. An edit then compiles much less, "
            "but the code may run slower."};
    return (struct bottleneck){
        text_format(arena, "%s is one large function, with all that is inlined into it", name),
        "Mark its large callees noinline, or move parts of it into noinline functions."};
}

struct bottleneck bottleneck_explain(struct arena *arena, const struct plan *plan,
                                     const struct unit *unit, const struct findings *findings) {
    AUTO_ARENA struct arena scratch = {0};
    const struct placement *placement = &plan->placement;
    uint64_t large = 2 * (uint64_t)placement->program->target->unit_cost;
    struct walker walker = walker_new(&scratch, placement->reach);
    struct node_list contents = walker_list(&walker, unit->roots, NULL, NULL);
    struct share bodies = {0}, callees[VERDICT_COUNT] = {0}, *most = &bodies;
    VEC_EACH (node, contents) {
        enum verdict verdict = placement->cuts.verdicts[*node];
        bool is_body = placement->places[*node].is_root &&
                       (verdict == VERDICT_CUT || !callers_of(placement->callers, *node)->count);
        if (is_body || verdict == VERDICT_WITH_WRAPPER)
            add_to_share(&bodies, placement->inlining, *node);
        else if (placement->inlining[*node].is_out_of_line)
            add_to_share(&callees[verdict], placement->inlining, *node);
    }
    for (size_t verdict = 0; verdict < VERDICT_COUNT; verdict++)
        if (callees[verdict].size > most->size)
            most = &callees[verdict];
    if (unit->cost < large || !most->count)
        return (struct bottleneck){0};
    if (most != &bodies)
        return explain_callees(arena, placement, *most, findings);
    if (2 * (uint64_t)placement->inlining[bodies.largest].size >= bodies.size)
        return explain_body(arena, &walker, placement, bodies.largest);
    return (struct bottleneck){unit->ties ? "its kernels are kept together" : NULL};
}
