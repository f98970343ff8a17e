#include "daemon/cli/demangled.h"

#include "lib/base/process.h"
#include "lib/explain/shorten.h"
#include "lib/names/display.h"
#include "lib/targets/version.h"

#include <string.h>

/* Linux promises 128 KiB for the arguments and the environment together. */
enum { LONGEST_COMMAND_BYTES = 64 << 10 };

enum { SHORT_NAME = 100 };

/* LLVM's come first, the newest before the others, since clang mangled the names. */
static struct words find_demangler(struct arena *arena) {
    const char *path = NULL;
    for (size_t i = llvm_version_count; !path && i-- > 0;)
        path =
            tool_find(arena, NULL, text_format(arena, "llvm-cxxfilt-%u", llvm_versions[i].major));
    struct words command = {0};
    if (path || (path = tool_find(arena, NULL, "llvm-cxxfilt")))
        WORDS_ADD(arena, command, path);
    else if ((path = tool_find(arena, NULL, "c++filt")))
        WORDS_ADD(arena, command, path, "--no-recurse-limit");
    return command;
}

/* Returns a line for each name: the name itself, if the program fails. */
static struct words run_demangler(struct arena *arena, struct words program, struct words mangled) {
    struct words results = {0};
    while (results.count < mangled.count) {
        struct words batch = {mangled.items + results.count}, command = {0};
        for (size_t size = 0;
             size < LONGEST_COMMAND_BYTES && results.count + batch.count < mangled.count;)
            size += strlen(batch.items[batch.count++]) + 1;
        words_append(arena, &command, program);
        words_append(arena, &command, batch);
        const char *output;
        int r = process_capture(command, false, &output, &(struct diag){arena});
        struct words lines = text_split(arena, output, "\n");
        words_append(arena, &results, r == 0 && lines.count == batch.count ? lines : batch);
    }
    return results;
}

static void demangle_the_rest(struct arena *arena, struct demangled *all) {
    struct words mangled = {0};
    VEC(size_t) places = {0};
    for (size_t i = 0; i < all->symbols.count; i++) {
        const char *part = names_mangled_part(arena, all->symbols.items[i]);
        if (part && strstr(all->names.items[i], part)) {
            VEC_PUSH(arena, mangled, part);
            VEC_PUSH(arena, places, i);
        }
    }
    struct words program = mangled.count ? find_demangler(arena) : (struct words){0};
    if (!program.count)
        return;
    struct words results = run_demangler(arena, program, mangled);
    for (size_t i = 0; i < places.count; i++) {
        const char **name = &all->names.items[places.items[i]];
        const char *part = strstr(*name, mangled.items[i]);
        *name = text_format(arena, "%.*s%s%s", (int)(part - *name), *name, results.items[i],
                            part + strlen(mangled.items[i]));
    }
}

struct demangled demangled_symbols(struct arena *arena, struct words symbols) {
    struct demangled all = {.numbers = {.arena = arena}};
    VEC_EACH (symbol, symbols) {
        uint32_t next = (uint32_t)all.symbols.count;
        if (!**symbol || *map_at(&all.numbers, bytes_of(*symbol), next) != next)
            continue;
        VEC_PUSH(arena, all.symbols, *symbol);
        VEC_PUSH(arena, all.names, names_for_people(arena, *symbol));
    }
    demangle_the_rest(arena, &all);
    return all;
}

struct demangled demangled_for_image(struct arena *arena, const struct image_record *image) {
    struct words symbols = {0};
    VEC_EACH (unit, image->units) {
        struct function_records members = unit_members(unit);
        VEC_EACH (member, members)
            WORDS_ADD(arena, symbols, member->name, member->callee);
    }
    VEC_EACH (change, image->changes)
        WORDS_ADD(arena, symbols, change->after.name);
    return demangled_symbols(arena, symbols);
}

struct demangled demangled_shortened(struct arena *arena, struct demangled demangled) {
    demangled.names = shorten_names(arena, demangled.names, SHORT_NAME);
    return demangled;
}

const char *demangled_name(const struct demangled *demangled, const char *symbol) {
    uint32_t number = map_get(&demangled->numbers, bytes_of(symbol));
    return number == MAP_ABSENT ? symbol : demangled->names.items[number];
}
