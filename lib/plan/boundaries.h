/* Decides where in each bucket a unit ends, in a way that an edit seldom disturbs.
 *
 * If a unit ended whenever it was full, one new kernel would shift every later boundary, and all
 * those units would miss. So the roots' names decide, as in content-defined chunking. A hash of a
 * root's name gives it a *height* or none, with odds in proportion to its rough cost. A unit ends
 * at each root that is higher than the nearest roots with heights on either side:
 *
 *     root     a   b   c   d   e   f   g   h   i
 *     height   3   -   8   5   -   2   7   -   4      units: a b c | d e f g | h i
 *
 * That makes units far more even than if each root decided alone, and adding or removing a root
 * still changes at most two. */
#pragma once

#include "lib/plan/buckets.h"

void boundaries_find(struct buckets *buckets);
