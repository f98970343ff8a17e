/* A plan is made from summaries, before anything is compiled, so it can turn out to be wrong. A
 * step that sees this adds a *finding*, and the link starts again from resolving symbols, with all
 * of its findings so far. That is the only way back. The units that the new plan leaves as they
 * were are hits.
 *
 * For example, code generation turns a 128-bit atomic into a call to __atomic_fetch_add_16, which
 * the summary does not show. If an archive member defines that function, the first plan gets a
 * FINDING_WANTED_NAME, and the second a FINDING_LATE_CALL. The third gives the unit a copy.
 *
 * No finding depends on what the cache holds, so neither does the image. */
#pragma once

#include "lib/job/summary.h"

enum finding_kind {
    FINDING_WANTED_NAME,          /* `text` is a name for which an archive member is to be taken */
    FINDING_LATE_CALL,            /* `symbol`, once compiled, may call `callee` */
    FINDING_UNUSED_VARIABLE,      /* optimising removes every use of `symbol` */
    FINDING_CANNOT_MASK,          /* the unit of `symbol` needs its real debug information */
    FINDING_KEEP_LDS_CALLEES,     /* the kernel `symbol` must not pin LDS for its direct callees */
    FINDING_KEEP_CALLEES,         /* nothing that the kernel `symbol` calls directly may be cut */
    FINDING_NO_CUTS,              /* no direct call may cross units */
    FINDING_POINTER_LDS_TOGETHER, /* the pointer targets that use LDS cannot have units */
    FINDING_POINTERS_TOGETHER,    /* no pointer target can */
    FINDING_ONE_MODULE,           /* the program cannot be cut */
};

struct finding {
    enum finding_kind kind;
    const char *text; /* from FINDING_CANNOT_MASK on, the reason */
    const struct symbol *symbol;
    const struct symbol *callee;
};

struct findings {
    VEC_FIELDS(struct finding);
    struct arena *arena; /* which outlasts each plan */
};

/* Copies the finding's text, if it has any. */
void findings_add(struct findings *findings, struct finding finding);

/* Returns the first finding of that kind, or NULL. */
const struct finding *findings_first(const struct findings *findings, enum finding_kind kind);

struct words findings_wanted_names(struct arena *arena, const struct findings *findings);
