#include "device/gpu.h"

#include "base/util.h"

static const struct gpu gpus[] = {
    {"gfx90a", 0x3f, false, false, 512 * 64 * 4, 8 * 64 * 4, 8191 * 1024},
    {"gfx942", 0x4c, false, true, 512 * 64 * 4, 8 * 64 * 4, 8191 * 1024},
    {"gfx1100", 0x41, true, true, 1536 * 32 * 4, 24 * 32 * 4, 32767 * 256},
};

const struct gpu *gpu_of_machine(unsigned elf_machine) {
    for (size_t i = 0; i < COUNT_OF(gpus); i++)
        if (gpus[i].elf_machine == elf_machine)
            return &gpus[i];
    return NULL;
}
