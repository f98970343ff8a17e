/* The steps of a link, in order. pipeline.c runs them. Resolving and planning are in plan.c,
 * checking is in compile.c, masking and restoring are in debug.c, and each other step has a file of
 * its name, or of its object's. A step does not know whether its jobs run or come from the cache,
 * nor that a shortcut may skip it. */
#pragma once

#include "lib/pipeline/link_state.h"

/* Reads each input's symbols and references into `candidates`. */
enum outcome step_summarise(struct image_link *link);

/* Chooses archive members and resolves symbols, into link->provenance.program. */
enum outcome step_resolve(struct image_link *link);

/* Starts an attempt: cuts the program into units, or decides to keep it whole. */
void step_plan(struct image_link *link);

/* Gives each unit its bitcode. */
enum outcome step_slice(struct image_link *link);

/* Puts placeholders in the units' debug information. */
enum outcome step_mask(struct image_link *link);

/* Turns each unit into objects. */
enum outcome step_compile(struct image_link *link);

/* Puts the real values back in those objects. */
enum outcome step_restore(struct image_link *link);

/* Passes on the units' messages, and the first failure. */
enum outcome step_report_units(struct image_link *link);

/* Holds what the objects leave undefined against the plan. Returns false, having noted what the
 * next plan must provide, if they refer to something that it did not give them. */
bool step_check_references(struct image_link *link);

/* Works out what each kernel needs for its calls into other units. Returns false, having noted what
 * the next plan must keep together, if it cannot be given that. */
bool step_gather_needs(struct image_link *link);

/* Links the objects into the image, and checks it against those needs. */
enum outcome step_link_objects(struct image_link *link);

/* Adds each language's registration object, with its fat binary inside, to `result`. */
enum outcome step_wrap(struct runner *runner, const struct wrap_options *options,
                       struct device_images images, struct link_result *result, struct diag *diag);

/* Returns why no unit of the image may be masked, or NULL. */
const char *image_why_unmasked(const struct image_link *link);

/* The path of a unit's .dwo file, or "". */
const char *image_dwo_path(struct arena *arena, const struct image_link *link, size_t unit);
