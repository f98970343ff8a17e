/* Stands in for NVIDIA's driver with an sm_86 GPU, as far as the loading of an image. It then
 * writes that image to loaded.image, and ends the program. */
#include <elf.h>
#include <stdio.h>
#include <unistd.h>

enum { WARP_SIZE = 10, CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76, LOADED = 42 };

int cuDeviceGetCount(int *count) {
    *count = 1;
    return 0;
}

int cuDeviceGet(int *device, int index) {
    *device = index;
    return 0;
}

int cuDeviceGetName(char *name, int size, int device) {
    snprintf(name, size, "mock GPU %d", device);
    return 0;
}

int cuDeviceGetAttribute(int *value, int attribute) {
    *value = attribute == CAPABILITY_MAJOR   ? 8
             : attribute == CAPABILITY_MINOR ? 6
             : attribute == WARP_SIZE        ? 32
                                             : 1024;
    return 0;
}

int cuDevicePrimaryCtxRetain(void **context) {
    *context = context;
    return 0;
}

int cuModuleLoadDataEx(void **module, const Elf64_Ehdr *image) {
    *module = NULL;
    FILE *file = fopen("loaded.image", "w");
    if (!file)
        return 1;
    fwrite(image, image->e_phoff + (size_t)image->e_phnum * image->e_phentsize, 1, file);
    fclose(file);
    _exit(LOADED);
}
