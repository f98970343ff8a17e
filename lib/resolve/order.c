#include "lib/resolve/order.h"

struct ordering {
    struct arena *arena;
    struct modules given;
    struct modules ordered;
    bool *is_placed;
    bool *may_be_needed;   /* nothing has ruled that out since a reference to it last appeared */
    size_t first_to_check; /* no earlier one may be needed */
    struct map definers;   /* a name, to the first module that defines it */
    struct map defined;    /* by the modules that are placed */
    struct map referred;   /* likewise, and not weakly */
};

static bool has(const struct map *set, const struct symbol *symbol) {
    return map_has(set, bytes_of(symbol->name));
}

/* Returns the module that a reference would extract, or MAP_ABSENT. */
static uint32_t supplier_of(const struct ordering *ordering, const struct symbol *symbol) {
    return symbol_is_strong_reference(symbol) && !has(&ordering->defined, symbol)
               ? map_get(&ordering->definers, bytes_of(symbol->name))
               : MAP_ABSENT;
}

static void place(struct ordering *ordering, size_t index) {
    const struct module *module = &ordering->given.items[index];
    ordering->is_placed[index] = true;
    VEC_PUSH(ordering->arena, ordering->ordered, *module);
    VEC_EACH (symbol, module->summary.symbols) {
        uint32_t supplier = supplier_of(ordering, symbol);
        if (symbol_is_global_definition(symbol)) {
            map_add(&ordering->defined, bytes_of(symbol->name));
        } else if (supplier != MAP_ABSENT) {
            map_add(&ordering->referred, bytes_of(symbol->name));
            ordering->may_be_needed[supplier] = true;
            if (supplier < ordering->first_to_check)
                ordering->first_to_check = supplier;
        }
    }
}

static bool awaits_place(const struct ordering *ordering, size_t index, enum input_source source) {
    return !ordering->is_placed[index] && ordering->given.items[index].input->source == source;
}

static void place_in_given_order(struct ordering *ordering, enum input_source source) {
    for (size_t i = 0; i < ordering->given.count; i++)
        if (awaits_place(ordering, i, source))
            place(ordering, i);
}

/* With `or_exports`, a definition that the host could ask for is reason enough. */
static bool is_needed(const struct ordering *ordering, const struct module *module,
                      bool or_exports) {
    VEC_EACH (symbol, module->summary.symbols)
        if (symbol_is_global_definition(symbol) && !has(&ordering->defined, symbol) &&
            (has(&ordering->referred, symbol) ||
             (or_exports && symbol->visibility != VISIBILITY_HIDDEN &&
              !(symbol->flags & SYMBOL_OMITTABLE))))
            return true;
    return false;
}

/* A wrapper that runs LTO takes the first member that is needed, and then starts again. */
static void place_first_needed_members(struct ordering *ordering) {
    for (size_t i = 0; i < ordering->given.count;) {
        const struct module *module = &ordering->given.items[i];
        bool is_next = ordering->may_be_needed[i] && awaits_place(ordering, i, INPUT_MEMBER) &&
                       is_needed(ordering, module, module->input->languages);
        ordering->may_be_needed[i] = false;
        ordering->first_to_check = i + 1;
        if (is_next)
            place(ordering, i);
        i = ordering->first_to_check;
    }
}

/* Places a module, and then whatever it needs from the members before `end`, depth first. */
static void place_with_suppliers(struct ordering *ordering, enum input_source source,
                                 uint32_t index, size_t end) {
    VEC(const struct symbol *) pending = {0};
    for (;;) {
        if (index < end && awaits_place(ordering, index, source)) {
            place(ordering, index);
            const struct summary *summary = &ordering->given.items[index].summary;
            for (size_t at = summary->symbols.count; at-- > 0;)
                if (symbol_is_strong_reference(&summary->symbols.items[at]))
                    VEC_PUSH(ordering->arena, pending, &summary->symbols.items[at]);
        }
        if (!pending.count)
            return;
        index = supplier_of(ordering, pending.items[--pending.count]);
    }
}

/* lld reads its inputs once. When it takes one, it at once extracts what that needs from the
 * members that it has passed over. */
static void place_as_lld(struct ordering *ordering, enum input_source source) {
    for (uint32_t i = 0; i < ordering->given.count; i++) {
        const struct module *next = &ordering->given.items[i];
        if (awaits_place(ordering, i, source) &&
            (!next->input->is_optional || is_needed(ordering, next, false)))
            place_with_suppliers(ordering, source, i, i + 1);
    }
}

static struct ordering begin_ordering(struct arena *arena, struct modules modules) {
    struct ordering ordering = {.arena = arena,
                                .given = modules,
                                .is_placed = ARENA_NEW(arena, bool, modules.count),
                                .may_be_needed = ARENA_NEW(arena, bool, modules.count),
                                .definers = {.arena = arena},
                                .defined = {.arena = arena},
                                .referred = {.arena = arena}};
    for (uint32_t i = 0; i < modules.count; i++) {
        if (modules.items[i].input->source == INPUT_OBJECT)
            continue;
        ordering.may_be_needed[i] = true;
        VEC_EACH (symbol, modules.items[i].summary.symbols)
            if (symbol_is_global_definition(symbol))
                map_at(&ordering.definers, bytes_of(symbol->name), i);
    }
    return ordering;
}

struct modules order_as_lld_selects(struct arena *arena, struct modules candidates,
                                    struct words wanted) {
    struct ordering ordering = begin_ordering(arena, candidates);
    place_as_lld(&ordering, INPUT_LLD_COMMAND);
    VEC_EACH (name, wanted)
        place_with_suppliers(
            &ordering, INPUT_LLD_COMMAND,
            supplier_of(&ordering, &(struct symbol){*name, .binding = BINDING_UNDEFINED}),
            candidates.count);
    return ordering.ordered;
}

struct modules order_modules(struct arena *arena, struct modules modules, bool runs_in_linker) {
    bool is_in_order = true;
    VEC_EACH (module, modules)
        is_in_order &=
            module->input->source == INPUT_OBJECT || module->input->source == INPUT_LLD_COMMAND;
    if (is_in_order)
        return modules;

    struct ordering ordering = begin_ordering(arena, modules);
    place_in_given_order(&ordering, INPUT_OBJECT);
    if (!runs_in_linker)
        place_first_needed_members(&ordering);
    place_in_given_order(&ordering, INPUT_MEMBER);
    place_as_lld(&ordering, INPUT_DEVICE_LIBRARY);
    place_in_given_order(&ordering, INPUT_DEVICE_LIBRARY);
    place_in_given_order(&ordering, INPUT_HOST_LIBRARY);
    return ordering.ordered;
}
