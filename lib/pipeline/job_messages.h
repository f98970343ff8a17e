/* Passes on what a job said. A job knows only placeholders and numbered inputs, and LLVM's own
 * messages do not say what it was working on. */
#pragma once

#include "lib/pipeline/link_state.h"

/* Adds the job's messages to `diag`, with tools' symbols demangled, and returns its outcome. */
enum outcome job_pass_on(const struct job *job, struct diag *diag);

/* The same for a unit's job, with real names. Returns true if a message names an input file. */
bool job_pass_on_for_unit(struct image_link *link, const struct job *job, const struct unit *unit);

/* These describe some kernels and their files, for a note after a failure. */
const char *job_subject_of_unit(struct arena *arena, const struct program *program,
                                const struct unit *unit);
const char *job_subject_of_program(struct arena *arena, const struct program *program);

/* Adds the note. A unit that failed earlier says better than the whole program where the trouble
 * is, so the first subject stays. */
void job_note_subject(struct image_link *link, const char *subject);
