#pragma once

#include "prototype.h"

struct Ray {
    unsigned origin, direction;
};
