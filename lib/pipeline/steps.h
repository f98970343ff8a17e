/* The steps of a link. pipeline.c has their order. A step does not know whether its
 * jobs run or come from the cache, nor that a shortcut may skip it. One that shows the plan to be
 * wrong adds to the link's findings, and still returns OUTCOME_DONE: see plan/findings.h. */
#pragma once

#include "lib/pipeline/link_state.h"

typedef enum outcome link_step(struct image_link *link);

/* Reads each input's symbols and references into `candidates`. */
link_step step_summarise;

/* These start an attempt, in plan.c. The first chooses archive members and resolves symbols. The
 * second cuts the program into units, or decides to keep it whole. */
link_step step_resolve, step_plan;

/* Gives each unit its bitcode. */
link_step step_slice;

/* These put placeholders in the units' debug information, and the real values back in their
 * objects. They are in debug.c. */
link_step step_mask, step_restore;

/* These are in compile.c. They turn each unit into objects; pass on the units' messages and the
 * first failure; and hold what the objects refer to against the plan. */
link_step step_compile, step_report_units, step_check_references;

/* Works out what each kernel needs for its calls into other units. */
link_step step_settle;

/* Links the objects into the image, and checks it against those needs. */
link_step step_link_objects;

/* Adds each language's registration object, with its fat binary inside, to `result`. */
enum outcome step_wrap(struct runner *runner, const struct wrap_options *options,
                       struct device_images images, struct link_result *result, struct diag *diag);

/* Returns why no unit of the image may be masked, or NULL. */
const char *image_why_unmasked(const struct image_link *link);

/* The path of a unit's .dwo file, or "". */
const char *image_dwo_path(struct arena *arena, const struct image_link *link, size_t unit);
