#include "client/lld/inputs.h"

#include "client/driver.h"
#include "lib/base/file.h"
#include "lib/inputs/bitcode.h"
#include "lib/inputs/format.h"

#include <string.h>

int lld_inputs_scan(struct shim *shim, const struct linker_line *line) {
    struct diag fault = {.arena = shim->diag.arena};
    return scan_device_inputs(line, target_find(LLD_TRIPLE), &shim->scan, &fault) < 0
               ? shim_refuse(shim, DELEGATED_INPUT,
                             text_format(fault.arena, "(%s)", diag_cause(&fault)))
               : 0;
}

bool lld_inputs_have_bitcode(const struct scan *scan) {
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

static const char *name_for_user(struct arena *arena, const struct found_input *image) {
    const char *random = find_random_part(image->name);
    if (!random)
        return image->name;
    const char *stem = path_basename(text_copy(arena, image->name, (size_t)(random - image->name)));
    struct bitcode_origin origin = {0};
    if (format_of(image->container.image) != FORMAT_BITCODE ||
        !bitcode_origin(arena, image->container.image, &origin) || !*origin.source)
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

static bool is_for_hsa(struct arena *arena, const struct found_input *image) {
    struct bitcode_origin origin;
    return format_of(image->container.image) != FORMAT_BITCODE ||
           !bitcode_origin(arena, image->container.image, &origin) ||
           text_starts_with(origin.triple, LLD_TRIPLE);
}

int lld_inputs_add(struct shim *shim, struct image_request *image) {
    struct arena *arena = shim->diag.arena;
    const char *foreign = shim->scan.foreign_input;
    VEC_EACH (found, shim->scan.found) {
        const char *name = name_for_user(arena, found);
        foreign = is_for_hsa(arena, found) ? foreign : name;
        VEC_PUSH(arena, image->inputs,
                 (struct device_input){name, found->container.image,
                                       .is_optional = found->is_optional,
                                       .source = INPUT_LLD_COMMAND});
    }
    return foreign ? shim_refuse(
                         shim, DELEGATED_INPUT,
                         text_format(arena, "%s, which is not bitcode or an object for " LLD_TRIPLE,
                                     foreign))
                   : 0;
}

const char *lld_output_for_user(const struct shim *shim, struct driver_line driver,
                                const char *lld_output) {
    struct arena *arena = shim->diag.arena;
    if (!driver_program(arena))
        return lld_output;
    if (driver.output)
        return driver.output;
    if (!driver.only_compiles || !shim->scan.found.count)
        return "a.out";
    const char *source = path_basename(name_for_user(arena, &shim->scan.found.items[0]));
    const char *dot = strrchr(source, '.');
    return text_format(arena, "%.*s.o", (int)(dot ? (size_t)(dot - source) : strlen(source)),
                       source);
}
