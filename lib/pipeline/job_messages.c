#include "lib/pipeline/job_messages.h"

#include "lib/names/display.h"
#include "lib/names/placeholders.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_LISTED = 20 };

enum outcome job_pass_on(const struct job *job, struct diag *diag) {
    VEC_EACH (message, job->result.messages)
        diag_add(diag, "%s", names_demangle_message(diag->arena, *message));
    return job->result.outcome;
}

/* Returns `message` itself if it names none of the unit's inputs. */
static const char *name_inputs(struct image_link *link, const struct unit *unit,
                               const char *message) {
    const struct module *modules = link->provenance.program->modules.items;
    struct buffer out = {.arena = &link->arena};
    const char *copied = message;
    for (const char *at = message; (at = strstr(at, INPUT_LABEL)); at++) {
        char *end;
        unsigned long number = strtoul(at + strlen(INPUT_LABEL), &end, 10);
        if (*end != '>' || number >= unit->slices.count)
            continue;
        buffer_printf(&out, "%.*s%s", (int)(at - copied), copied,
                      modules[unit->slices.items[number].module].input->name);
        copied = end + 1;
    }
    if (copied == message)
        return message;
    buffer_append(&out, bytes_of(copied));
    return buffer_text(&out);
}

bool job_pass_on_for_unit(struct image_link *link, const struct job *job, const struct unit *unit) {
    bool names_file = false;
    VEC_EACH (message, job->result.messages) {
        const char *restored = names_restore(&link->arena, unit->originals, *message);
        const char *named = name_inputs(link, unit, restored);
        names_file |= named != restored;
        diag_add(&link->diag, "%s", names_demangle_message(&link->arena, named));
    }
    return names_file;
}

static const char *listed(struct arena *arena, struct words names) {
    if (names.count <= MOST_LISTED)
        return words_join(arena, names, ", ");
    struct words first = {.items = names.items, .count = MOST_LISTED};
    return text_format(arena, "%s and %zu more", words_join(arena, first, ", "),
                       names.count - MOST_LISTED);
}

static const char *describe(struct arena *arena, struct words kernels, struct words files) {
    for (size_t i = 0; i < kernels.count && i < MOST_LISTED; i++)
        kernels.items[i] = names_describe(arena, kernels.items[i]);
    if (!kernels.count)
        return text_format(arena, "device code from %s", listed(arena, files));
    return text_format(arena, "the kernel%s %s, from %s", kernels.count > 1 ? "s" : "",
                       listed(arena, kernels), listed(arena, files));
}

const char *job_subject_of_unit(struct arena *arena, const struct program *program,
                                const struct unit *unit) {
    struct words kernels = {0}, files = {0};
    struct map seen = {.arena = arena};
    VEC_EACH (root, unit->roots)
        if (program_is_kernel(program, *root))
            VEC_PUSH(arena, kernels, program_symbol(program, *root)->name);
    VEC_EACH (slice, unit->slices) {
        const char *name = program->modules.items[slice->module].input->name;
        if (map_add(&seen, bytes_of(name)))
            VEC_PUSH(arena, files, name);
    }
    return describe(arena, kernels, files);
}

const char *job_subject_of_program(struct arena *arena, const struct program *program) {
    struct words files = {0};
    VEC_EACH (module, program->modules)
        VEC_PUSH(arena, files, module->input->name);
    return describe(arena, program_kernels(arena, program), files);
}

void job_note_subject(struct image_link *link, const char *subject) {
    if (!link->failed_subject)
        link->failed_subject = subject;
    diag_add(&link->diag, "note: while compiling %s", link->failed_subject);
}
