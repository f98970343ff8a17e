#include "lib/plan/findings.h"

void findings_add(struct findings *findings, struct finding finding) {
    finding.text = finding.text ? text_clone(findings->arena, finding.text) : NULL;
    VEC_PUSH(findings->arena, *findings, finding);
}

const struct finding *findings_first(const struct findings *findings, enum finding_kind kind) {
    VEC_EACH (finding, *findings)
        if (finding->kind == kind)
            return finding;
    return NULL;
}

struct words findings_wanted_names(struct arena *arena, const struct findings *findings) {
    struct words names = {0};
    VEC_EACH (finding, *findings)
        if (finding->kind == FINDING_WANTED_NAME)
            VEC_PUSH(arena, names, finding->text);
    return names;
}
