/* Has the device code linked and wrapped. */
#pragma once

#include "client/shim.h"

/* Gives each language's registration object, or with --emit-fatbin-only its fat binary. A dry run
 * gives none. */
int device_link(struct shim *shim, struct image_groups groups, struct blobs *ret_objects);

/* Likewise, from the files of --override-image. */
int device_link_given_images(struct shim *shim, struct blobs *ret_objects);
