// What the two files of a program with function pointers share.
#pragma once

#include "check.h"

#ifdef __CUDA__
#define DEVICE __device__
#define KERNEL __global__
#else
#define DEVICE
#define KERNEL
#pragma omp begin declare target
#endif

using Operation = unsigned (*)(unsigned);
extern DEVICE Operation chosen;
DEVICE unsigned triple(unsigned x);

#ifndef __CUDA__
#pragma omp end declare target
#endif

// Stores a pointer to triple() for 0, and to a static function that adds 100 for 1.
KERNEL void choose(int index);
