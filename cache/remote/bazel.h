/* bazel-remote takes any key under /ac/, but checks that the value is an ActionResult of the Remote
 * Execution API, and adds fields to it. Our entry travels as that message's stdout_raw. */
#pragma once

#include "lib/base/bytes.h"

struct bytes bazel_wrap(struct arena *arena, struct bytes contents);

/* Returns nothing for a message that is damaged, or has no such field. */
struct bytes bazel_unwrap(struct bytes message);
