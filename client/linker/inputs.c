#include "client/linker/inputs.h"

#include "client/driver.h"
#include "lib/base/file.h"
#include "lib/inputs/bitcode.h"
#include "lib/inputs/format.h"

#include <stdlib.h>
#include <string.h>

int linker_inputs_scan(struct shim *shim, const struct device_line *line) {
    struct diag fault = {.arena = shim->diag.arena};
    return scan_device_inputs(&line->libraries, target_find(line->options.codegen.triple),
                              &shim->scan, &fault) < 0
               ? shim_refuse(shim, DELEGATED_INPUT,
                             text_format(fault.arena, "(%s)", diag_cause(&fault)))
               : 0;
}

bool linker_inputs_have_bitcode(const struct scan *scan) {
    VEC_EACH (image, scan->found)
        if (format_of(image->container.image) == FORMAT_BITCODE)
            return true;
    return false;
}

/* Clang names a temporary STEM-XXXXXX.SUFFIX, with six random hex digits. Returns where that dash
 * is in FILE or in ARCHIVE(MEMBER), or NULL. */
static const char *find_random_part(const char *name) {
    static const char *const suffixes[] = {".o", ".bc", NULL};
    for (const char *dash = name; (dash = strchr(dash, '-')); dash++)
        if (strspn(dash + 1, "0123456789abcdef") == 6 &&
            (text_is_one_of(dash + 7, suffixes) || text_starts_with(dash + 7, ".a(")))
            return dash;
    return NULL;
}

const char *linker_name_for_user(struct arena *arena, const char *name, struct bytes contents) {
    const char *random = find_random_part(name);
    if (!random)
        return name;
    const char *stem = path_basename(text_copy(arena, name, (size_t)(random - name)));
    struct bitcode_origin origin = {0};
    if (format_of(contents) != FORMAT_BITCODE || !bitcode_origin(arena, contents, &origin) ||
        !*origin.source)
        return text_format(arena, "%s%s", stem, random + 7);
    /* The driver names an archive's temporary libbc-NAME-amdgcn-PROCESSOR, for NAME or -lNAME. */
    const char *library = text_after(stem, "libbc-");
    const char *end = library ? strstr(library, "-amdgcn-") : NULL;
    if (!end)
        return origin.source;
    library = text_copy(arena, library, (size_t)(end - library));
    return text_format(arena, "%s%s(%s)", text_ends_with(library, ".a") ? "" : "-l", library,
                       origin.source);
}

static bool is_for(struct arena *arena, const char *triple, struct bytes input) {
    struct bitcode_origin origin;
    return format_of(input) != FORMAT_BITCODE || !bitcode_origin(arena, input, &origin) ||
           text_starts_with(origin.triple, triple);
}

int linker_inputs_add(struct shim *shim, struct image_request *image) {
    struct arena *arena = shim->diag.arena;
    const char *foreign = shim->scan.foreign_input, *triple = image->options.codegen.triple;
    bool is_lld = target_find(triple)->family == TARGET_AMDGPU;
    VEC_EACH (found, shim->scan.found) {
        struct bytes input = found->container.image;
        const char *name = linker_name_for_user(arena, found->name, input);
        foreign = is_for(arena, triple, input) ? foreign : name;
        /* clang-nvlink-wrapper takes all objects before it searches any archive. */
        enum input_source source = is_lld               ? INPUT_LLD_COMMAND
                                   : found->is_optional ? INPUT_DEVICE_LIBRARY
                                                        : INPUT_OBJECT;
        VEC_PUSH(arena, image->inputs,
                 (struct device_input){name, input, .is_optional = found->is_optional,
                                       .source = source});
    }
    return foreign ? shim_refuse(shim, DELEGATED_INPUT,
                                 text_format(arena, "%s, which is not bitcode or an object for %s",
                                             foreign, triple))
                   : 0;
}

static const char *output_of_driver(const struct shim *shim) {
    struct arena *arena = shim->diag.arena;
    struct driver_line driver = driver_command(arena);
    if (driver.output)
        return driver.output;
    if (!driver.only_compiles || !shim->scan.found.count)
        return "a.out";
    const struct found_input *first = &shim->scan.found.items[0];
    const char *source =
        path_basename(linker_name_for_user(arena, first->name, first->container.image));
    const char *dot = strrchr(source, '.');
    return text_format(arena, "%.*s.o", (int)(dot ? (size_t)(dot - source) : strlen(source)),
                       source);
}

void linker_find_outer_link(struct shim *shim, const char *own_output) {
    struct arena *arena = shim->diag.arena;
    const char *outer = getenv(OUTER_LINK_VARIABLE), *space = outer ? strchr(outer, ' ') : NULL;
    shim->run_id = space ? strtoull(outer, NULL, 10) : driver_run_id(arena);
    shim->output = space                     ? space + 1
                   : driver_find(arena)->pid ? output_of_driver(shim)
                                             : own_output;
}
