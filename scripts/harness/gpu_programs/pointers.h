// What the two files of a program with function pointers share.
#pragma once

#include "either_language.h"

BEGIN_DEVICE
using Operation = unsigned (*)(unsigned);
extern DEVICE Operation chosen;
DEVICE unsigned triple(unsigned x);
END_DEVICE

// Stores a pointer to triple() for 0, and to a static function that adds 100 for 1.
KERNEL void choose(int index);
