/* Windows object files, in the ordinary and the "bigobj" form. */
#pragma once

#include "lib/base/bytes.h"

bool coff_is_object(struct bytes file);

/* Lists the sections that hold containers still to be linked. Returns NULL, or what is wrong. */
const char *coff_offload_sections(struct arena *arena, struct bytes file,
                                  struct bytes_list *ret_sections);
