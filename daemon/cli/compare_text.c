#include "daemon/cli/compare_views.h"
#include "daemon/cli/demangled.h"
#include "daemon/cli/terminal.h"
#include "lib/explain/labels.h"

#include <stdio.h>

enum { SHORT_LIST = 5 };

/* Every kernel takes part, so that one that is listed alone can be told from those that are not. */
static struct demangled names_in(struct arena *arena, const struct image_difference *image) {
    struct words symbols = {0};
    VEC_EACH (kernel, image->kernels)
        WORDS_ADD(arena, symbols, kernel->name, kernel->callee ? kernel->callee : "");
    /* An OpenMP kernel's variables would otherwise be called by their kernel's name. */
    VEC_EACH (symbol, image->symbols)
        if (text_starts_with(symbol->name, "_Z"))
            WORDS_ADD(arena, symbols, symbol->name);
    return demangled_shortened(arena, demangled_symbols(arena, symbols));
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
    return text_format(arena, "the same instructions in %zu of %s%s", same, total,
                       not_compared ? text_format(arena, "; %zu not compared", not_compared) : "");
}

/* Returns "" if they are the same. */
static const char *resource_changes(struct arena *arena, const struct kernel_difference *kernel) {
    struct words parts = {0};
    for (size_t i = 0; kernel->stock && kernel->ours && i < RESOURCE_COUNT; i++)
        if (kernel->stock->amounts[i] != kernel->ours->amounts[i])
            WORDS_ADD(arena, parts,
                      text_format(arena, "%ju -> %ju %s", (uintmax_t)kernel->stock->amounts[i],
                                  (uintmax_t)kernel->ours->amounts[i], resource_labels[i].phrase));
    return words_join(arena, parts, ", ");
}

static void print_kernels(struct arena *arena, const struct demangled *names,
                          const struct image_difference *image) {
    struct words missing = {0}, added = {0}, other_code = {0}, other_resources = {0};
    VEC_EACH (kernel, image->kernels) {
        const char *name = name_of(arena, names, kernel->name);
        const char *changes = resource_changes(arena, kernel);
        if (kernel->presence == ONLY_IN_STOCK)
            WORDS_ADD(arena, missing, name);
        if (kernel->presence == ONLY_IN_OURS)
            WORDS_ADD(arena, added, name);
        if (*changes)
            WORDS_ADD(arena, other_resources, text_format(arena, "%s: %s", name, changes));
        if (kernel->instructions == INSTRUCTIONS_DIFFER)
            WORDS_ADD(arena, other_code,
                      kernel->callee ? text_format(arena, "%s, in its callee %s", name,
                                                   name_of(arena, names, kernel->callee))
                                     : name);
    }
    print_list(arena, STYLE_RED, "Kernels missing from our image", missing);
    print_list(arena, STYLE_YELLOW, "Kernels only in our image", shortened(arena, added));
    print_list(arena, STYLE_YELLOW, "Different instructions", shortened(arena, other_code));
    print_list(arena, STYLE_YELLOW, "Different resources (stock -> ours)", other_resources);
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
                {difference->unchecked_images, "image", "not compared"}};
    struct words faults = {0};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (rows[i].count)
            WORDS_ADD(arena, faults,
                      text_format(arena, "%s %s", counted(arena, rows[i].count, rows[i].noun),
                                  rows[i].fault));
    if (difference_passes(difference))
        printf("\n%s our output has every image, kernel and symbol that stock's has.\n",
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
        struct demangled names = names_in(arena, image);
        print_kernels(arena, &names, image);
        print_symbols(arena, &names, image);
        compared_code |= image->kernels.count && !image->is_for_cpu && !image->is_identical;
    }
    print_verdict(arena, difference);
    if (compared_code)
        puts("A kernel's instructions include its callees', except those it finds in tables of "
             "pointers.");
}
