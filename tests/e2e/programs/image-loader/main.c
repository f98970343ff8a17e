/* Stands in for the OpenMP offloading runtime: loads each CPU image that is registered, and prints
 * what its answer() returns. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

struct image {
    const char *begin;
    const char *end;
    const void *entries_begin;
    const void *entries_end;
};

struct descriptor {
    int count;
    const struct image *images;
};

void register_images(const struct descriptor *descriptor) __asm__("__tgt_register_lib");
void unregister_images(const struct descriptor *descriptor) __asm__("__tgt_unregister_lib");

static int ask(const struct image *image) {
    FILE *file = tmpfile();
    if (!file || !fwrite(image->begin, (size_t)(image->end - image->begin), 1, file) ||
        fflush(file))
        abort();
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(file));
    void *library = dlopen(path, RTLD_NOW);
    int (*answer)(void) = library ? (int (*)(void))dlsym(library, "answer") : NULL;
    if (!answer) {
        fprintf(stderr, "%s\n", dlerror());
        abort();
    }
    int value = answer();
    dlclose(library);
    fclose(file);
    return value;
}

void register_images(const struct descriptor *descriptor) {
    for (int i = 0; i < descriptor->count; i++)
        printf("answer %d\n", ask(&descriptor->images[i]));
}

void unregister_images(const struct descriptor *descriptor) {
    printf("unregistered %d\n", descriptor->count);
}

int main(void) {
    return 0;
}
