#include "daemon/cli/compare_views.h"
#include "daemon/cli/terminal.h"
#include "lib/explain/labels.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SHORT_LIST = 5 };

/* An OpenMP kernel's variables would otherwise be called by their kernel's name. */
static void add_mangled(struct arena *arena, struct words *symbols, const char *symbol) {
    if (symbol && text_starts_with(symbol, "_Z"))
        WORDS_ADD(arena, *symbols, symbol);
}

/* Every kernel takes part, so that one that is listed alone can be told from those that are not. */
struct demangled compare_names(struct arena *arena, const struct image_difference *image) {
    struct words symbols = {0};
    VEC_EACH (kernel, image->kernels)
        WORDS_ADD(arena, symbols, kernel->name, kernel->callee ? kernel->callee : "");
    VEC_EACH (function, image->functions)
        WORDS_ADD(arena, symbols, function->name,
                  function->code.callee ? function->code.callee : "");
    VEC_EACH (symbol, image->symbols)
        add_mangled(arena, &symbols, symbol->name);
    VEC_EACH (fault, image->faults) {
        add_mangled(arena, &symbols, fault->symbol);
        add_mangled(arena, &symbols, fault->other);
    }
    return demangled_symbols(arena, symbols);
}

const char *compare_fault_sentence(struct arena *arena, const struct demangled *names,
                                   const struct fault *fault) {
    return text_format(arena, "%s %s%s%s", demangled_name(names, fault->symbol), fault->text,
                       fault->other ? " " : "",
                       fault->other ? demangled_name(names, fault->other) : "");
}

static const char *name_of(struct arena *arena, const struct demangled *names, const char *symbol) {
    return text_for_line(arena, demangled_name(names, symbol));
}

static void print_list(struct arena *arena, enum style style, const char *heading,
                       struct words lines) {
    if (lines.count)
        printf("  %s\n", styled(arena, style, heading));
    VEC_EACH (line, lines)
        printf("    %s\n", *line);
}

static struct words shortened(struct arena *arena, struct words lines) {
    size_t count = lines.count;
    if (count > SHORT_LIST + 1) {
        lines.count = SHORT_LIST;
        WORDS_ADD(arena, lines,
                  text_format(arena, "and %zu more; --json lists them", count - SHORT_LIST));
    }
    return lines;
}

static const char *summary_of(struct arena *arena, const struct image_difference *image) {
    if (image->presence != IN_BOTH)
        return image->presence == ONLY_IN_OURS
                   ? "only in our output"
                   : styled(arena, STYLE_RED, "missing from our output");
    if (image->unreadable)
        return image->is_identical ? "the same, byte for byte"
                                   : text_format(arena, "not compared: %s", image->unreadable);
    size_t in_stock = 0, in_both = 0, same = 0, not_compared = 0;
    VEC_EACH (kernel, image->kernels) {
        in_stock += kernel->presence != ONLY_IN_OURS;
        in_both += kernel->presence == IN_BOTH;
        same += kernel->instructions == INSTRUCTIONS_SAME;
        not_compared +=
            kernel->presence == IN_BOTH && kernel->instructions == INSTRUCTIONS_NOT_COMPARED;
    }
    const char *total = counted(arena, in_stock, "kernel");
    if (!in_stock)
        return "stock's image has no kernels";
    if (image->is_identical)
        return text_format(arena, "%s; the image is the same, byte for byte", total);
    if (image->is_for_cpu)
        return text_format(arena, "%zu of %s present; a CPU's instructions are not compared",
                           in_both, total);
    size_t same_functions = 0;
    VEC_EACH (function, image->functions)
        same_functions += function->code.instructions == INSTRUCTIONS_SAME;
    const char *functions = image->functions.count
                                ? text_format(arena, ", and in %zu of %s in tables", same_functions,
                                              counted(arena, image->functions.count, "function"))
                                : "";
    return text_format(arena, "the same instructions in %zu of %s%s%s", same, total, functions,
                       not_compared ? text_format(arena, "; %zu not compared", not_compared) : "");
}

/* Returns "" if they are the same. */
static const char *resource_changes(struct arena *arena, const struct kernel *stock,
                                    const struct kernel *ours) {
    struct words parts = {0};
    for (size_t i = 0; i < RESOURCE_COUNT; i++)
        if (stock->usage.amounts[i] != ours->usage.amounts[i])
            WORDS_ADD(arena, parts,
                      text_format(arena, "%ju -> %ju %s", (uintmax_t)stock->usage.amounts[i],
                                  (uintmax_t)ours->usage.amounts[i], resource_labels[i].phrase));
    if (stock->launch.has_dynamic_stack != ours->launch.has_dynamic_stack)
        WORDS_ADD(arena, parts,
                  ours->launch.has_dynamic_stack ? "fixed -> dynamic stack"
                                                 : "dynamic -> fixed stack");
    uint64_t before = launch_most_threads(&stock->launch),
             after = launch_most_threads(&ours->launch);
    if (before != after)
        WORDS_ADD(
            arena, parts,
            text_format(arena, "%ju -> %ju threads at most", (uintmax_t)before, (uintmax_t)after));
    return words_join(arena, parts, ", ");
}

/* A line of a list that has the worst first. */
struct ranked_line {
    uint64_t rank;
    const char *text;
};

struct ranked_lines VEC_OF(struct ranked_line);

static int compare_ranks(const void *a, const void *b) {
    const struct ranked_line *first = a, *second = b;
    if (first->rank != second->rank)
        return first->rank > second->rank ? -1 : 1;
    return strcmp(first->text, second->text);
}

static struct words worst_first(struct arena *arena, struct ranked_lines lines) {
    struct words texts = {0};
    VEC_SORT(lines, compare_ranks);
    VEC_EACH (line, lines)
        WORDS_ADD(arena, texts, line->text);
    return texts;
}

static struct ranked_line code_line(struct arena *arena, const struct demangled *names,
                                    const char *symbol, const char *callee, uint64_t differing) {
    return (struct ranked_line){differing,
                                text_format(arena, "%s%s%s: %s", name_of(arena, names, symbol),
                                            callee ? ", in its callee " : "",
                                            callee ? name_of(arena, names, callee) : "",
                                            counted(arena, differing, "instruction"))};
}

static void print_faults(struct arena *arena, const struct demangled *names,
                         const struct image_difference *image) {
    struct words lines = {0};
    VEC_EACH (fault, image->faults)
        WORDS_ADD(arena, lines, text_for_line(arena, compare_fault_sentence(arena, names, fault)));
    print_list(arena, STYLE_RED, "Faults in our image", lines);
}

static void print_kernels(struct arena *arena, const struct demangled *names,
                          const struct image_difference *image) {
    struct words missing = {0}, added = {0};
    struct ranked_lines other_code = {0}, other_functions = {0}, other_resources = {0};
    VEC_EACH (kernel, image->kernels) {
        const char *name = name_of(arena, names, kernel->name);
        const char *changes = kernel->stock && kernel->ours
                                  ? resource_changes(arena, kernel->stock, kernel->ours)
                                  : "";
        if (kernel->presence == ONLY_IN_STOCK)
            WORDS_ADD(arena, missing, name);
        if (kernel->presence == ONLY_IN_OURS)
            WORDS_ADD(arena, added, name);
        if (*changes)
            VEC_PUSH(arena, other_resources,
                     (struct ranked_line){kernel->differing,
                                          text_format(arena, "%s: %s", name, changes)});
        if (kernel->instructions == INSTRUCTIONS_DIFFER)
            VEC_PUSH(arena, other_code,
                     code_line(arena, names, kernel->name, kernel->callee, kernel->differing));
    }
    VEC_EACH (function, image->functions)
        if (function->code.instructions == INSTRUCTIONS_DIFFER)
            VEC_PUSH(arena, other_functions,
                     code_line(arena, names, function->name, function->code.callee,
                               function->code.differing));
    print_list(arena, STYLE_RED, "Kernels missing from our image", missing);
    print_list(arena, STYLE_YELLOW, "Kernels only in our image", shortened(arena, added));
    print_list(arena, STYLE_YELLOW, "Different instructions",
               shortened(arena, worst_first(arena, other_code)));
    print_list(arena, STYLE_YELLOW, "Different instructions in functions that tables hold",
               shortened(arena, worst_first(arena, other_functions)));
    print_list(arena, STYLE_YELLOW, "Different resources (stock -> ours)",
               worst_first(arena, other_resources));
}

static void print_symbols(struct arena *arena, const struct demangled *names,
                          const struct image_difference *image) {
    static const struct {
        enum style style;
        const char *heading;
    } lists[SYMBOL_CHANGE_COUNT] = {
        [SYMBOL_MISSING] = {STYLE_RED, "Symbols missing from our image"},
        [SYMBOL_RESIZED] = {STYLE_RED, "Variables of a different size (stock -> ours)"},
        [SYMBOL_ADDED] = {STYLE_YELLOW, "Symbols only in our image"},
        [SYMBOL_IMPORT_ADDED] = {STYLE_YELLOW, "Symbols that only our image imports"},
        [SYMBOL_IMPORT_DROPPED] = {STYLE_YELLOW, "Symbols that only stock's image imports"}};
    struct words lines[SYMBOL_CHANGE_COUNT] = {0};
    VEC_EACH (symbol, image->symbols) {
        const char *line = name_of(arena, names, symbol->name);
        if (symbol->change == SYMBOL_RESIZED)
            line = text_format(arena, "%s: %ju -> %ju bytes", line, (uintmax_t)symbol->stock_size,
                               (uintmax_t)symbol->our_size);
        VEC_PUSH(arena, lines[symbol->change], line);
    }
    for (size_t i = 0; i < SYMBOL_CHANGE_COUNT; i++)
        print_list(arena, lists[i].style, lists[i].heading, lines[i]);
}

static void print_verdict(struct arena *arena, const struct difference *difference) {
    const struct {
        size_t count;
        const char *noun;
        const char *fault;
    } rows[] = {{difference->missing_images, "image", "missing"},
                {difference->missing_kernels, "kernel", "missing"},
                {difference->missing_symbols, "symbol", "missing"},
                {difference->resized_symbols, "variable", "of a different size"},
                {difference->faults, "fault", "found"},
                {difference->unchecked_images, "image", "not compared"}};
    struct words faults = {0};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (rows[i].count)
            WORDS_ADD(arena, faults,
                      text_format(arena, "%s %s", counted(arena, rows[i].count, rows[i].noun),
                                  rows[i].fault));
    if (difference_passes(difference))
        printf("\n%s our output has every image, kernel and symbol that stock's has, and no fault "
               "was found.\n",
               styled(arena, STYLE_GREEN, "Passed:"));
    else
        printf("\n%s %s.\n", styled(arena, STYLE_RED, "Failed:"), words_join(arena, faults, ", "));
}

void compare_print_text(struct arena *arena, const char *output,
                        const struct difference *difference) {
    printf("%s, linked by the stock tools and then by offload-linkd\n",
           styled(arena, STYLE_BOLD, text_for_line(arena, output)));
    bool compared_code = false;
    VEC_EACH (image, difference->images) {
        const struct packed_image *packed = &image->image;
        const char *target = text_format(arena, "%s %s", packed->language,
                                         *packed->arch ? packed->arch : packed->triple);
        printf("\n%s: %s\n", styled(arena, STYLE_BOLD, text_for_line(arena, target)),
               summary_of(arena, image));
        struct demangled names = demangled_shortened(arena, compare_names(arena, image));
        print_faults(arena, &names, image);
        print_kernels(arena, &names, image);
        print_symbols(arena, &names, image);
        compared_code |= image->kernels.count && !image->is_for_cpu && !image->is_identical;
    }
    print_verdict(arena, difference);
    if (compared_code)
        puts("A kernel's instructions include those of its callees, and of the functions in its "
             "tables.");
}
