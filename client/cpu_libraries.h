/* The host's libraries, as a CPU target's image is linked against them. */
#pragma once

#include "lib/args/linker_words.h"
#include "lib/work/request.h"

/* Lists the host link's inputs that the image's link takes too. `by_path` are the archives and
 * shared objects among those that it names by path. */
struct linker_inputs cpu_libraries(struct arena *arena, const struct linker_line *host,
                                   struct words by_path);

/* A process must have one copy of such a runtime, so the image uses the program's. */
bool cpu_library_is_sanitizer_runtime(const struct linker_input *library);

/* Reads the symbols of those libraries' archive members. A member that the image takes can override
 * the device code's weak definitions, or call its hidden ones. */
int cpu_libraries_members(const struct linker_line *host, struct words by_path,
                          struct host_members *ret_members, struct diag *diag);
