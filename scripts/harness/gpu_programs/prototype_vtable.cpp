#include "prototype.h"

BEGIN_DEVICE

DEVICE unsigned Surface::key_function() const {
    return 1;
}

static DEVICE const Surface only_surface;
DEVICE const Surface *volatile surface = &only_surface;

END_DEVICE
