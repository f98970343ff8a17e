/* How many registers an AMD GPU has for the threads of one work-group. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Returns the most vector registers, accumulators included, that each thread can have if a
 * work-group of `threads` is to start. It is UINT32_MAX for a processor that we do not know.
 * From gfx10, a work-group has either one compute unit or a workgroup processor, which is two. */
uint32_t amdgpu_most_registers(const char *processor, uint32_t threads, uint32_t wave_size,
                               bool is_workgroup_processor_mode);

/* Returns what a kernel's metadata counts for so many vector registers and accumulators. */
uint32_t amdgpu_total_registers(const char *processor, uint32_t vector, uint32_t accumulators);
