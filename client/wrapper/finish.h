/* What has to be done to the host linker's outputs. */
#pragma once

#include "client/shim.h"

/* Takes our in-memory files out of the dependency file, or every build would relink. */
int finish_dependency_file(struct shim *shim);

/* Makes the output of -r self-contained. Its device code is linked and registered, so that code
 * goes, and its entries get sections of their own, which a later registration will not see. */
int finish_relocatable(struct shim *shim);
