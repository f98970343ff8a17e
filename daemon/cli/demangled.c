#include "daemon/cli/demangled.h"

#include "lib/base/process.h"
#include "lib/plan/names.h"
#include "lib/targets/tool.h"
#include "lib/targets/version.h"

#include <string.h>

/* Linux promises 128 KiB for the arguments and the environment together. */
enum { LONGEST_COMMAND_BYTES = 64 << 10 };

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

static void add_symbol(struct arena *arena, struct demangled *all, const char *symbol) {
    uint32_t next = (uint32_t)all->symbols.count;
    if (!*symbol || *map_at(&all->numbers, bytes_of(symbol), next) != next)
        return;
    VEC_PUSH(arena, all->symbols, symbol);
    VEC_PUSH(arena, all->names, names_for_people(arena, symbol));
}

struct demangled demangled_for_image(struct arena *arena, const struct image_record *image) {
    struct demangled all = {.numbers = {.arena = arena}};
    VEC_EACH (unit, image->units) {
        struct kernel_records members = unit_members(unit);
        VEC_EACH (kernel, members) {
            add_symbol(arena, &all, kernel->name);
            add_symbol(arena, &all, kernel->callee);
        }
    }
    VEC_EACH (change, image->changes)
        add_symbol(arena, &all, change->after.name);
    demangle_the_rest(arena, &all);
    return all;
}

const char *demangled_name(const struct demangled *demangled, const char *symbol) {
    uint32_t number = map_get(&demangled->numbers, bytes_of(symbol));
    return number == MAP_ABSENT ? symbol : demangled->names.items[number];
}
