/* Prints the first NVIDIA GPU's major and minor compute capability and its name, or why there is
 * none. It needs only the driver. */
#include <dlfcn.h>
#include <stdio.h>

enum { CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76 };

int main(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver) {
        puts(dlerror());
        return 1;
    }
    int (*init)(unsigned) = dlsym(driver, "cuInit");
    int (*get)(int *, int) = dlsym(driver, "cuDeviceGet");
    int (*get_attribute)(int *, int, int) = dlsym(driver, "cuDeviceGetAttribute");
    int (*get_name)(char *, int, int) = dlsym(driver, "cuDeviceGetName");

    int error = 0, device = 0, major = 0, minor = 0;
    char name[256] = "";
    if ((error = init(0)) || (error = get(&device, 0)) ||
        (error = get_attribute(&major, CAPABILITY_MAJOR, device)) ||
        (error = get_attribute(&minor, CAPABILITY_MINOR, device)) ||
        (error = get_name(name, sizeof name, device))) {
        printf("the driver gives error %d\n", error);
        return 1;
    }
    printf("%d %d %s\n", major, minor, name);
    return 0;
}
