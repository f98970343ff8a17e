/* After an edit, nearly every unit is in the cache, and finding it takes only the digests of its
 * slices. So a job that `defers_outputs` has a second, small entry: its manifest, which lists its
 * outputs' digests and sizes. */
#pragma once

#include "cache/digest.h"

struct digest manifest_key(const struct digest *job_key);

struct job_result manifest_of(struct arena *arena, const struct job_result *result);

/* Turns the manifest that is in a job's result into outputs with no bytes. Returns false if it is
 * no manifest. */
bool manifest_open(struct job *job);
