#include "runtime/hip_module.h"

#include "base/stop.h"
#include "base/util.h"
#include "device/launch.h"
#include "device/memory.h"
#include "runtime/bundle.h"
#include "runtime/runtime.h"

/* Some releases of ROCm silently cut a dynamic stack down to this. */
enum { MOST_DYNAMIC_STACK_BYTES = 16 << 10 };

struct fat_binary {
    uint32_t magic, version;
    const char *bundle;
};

struct module {
    struct module *next;
    const char *bundle;
    struct image *image;
    bool is_finished;
};

struct registration {
    struct registration *next;
    struct module *module;
    const void *host_address;
    const char *name;
    size_t size;
    void *managed_memory;
    struct kernel kernel; /* Once it has been launched. */
};

size_t hip_stack_limit = 1024;
static struct module *modules;
static struct registration *registrations;

uint32_t hip_dynamic_stack_bytes(const struct kernel *kernel) {
    return (uint32_t)smaller(larger(kernel->stack_bytes, hip_stack_limit),
                             MOST_DYNAMIC_STACK_BYTES);
}

/* `kind` is "init" for constructors, or "fini" for destructors. */
static void run_kernels_of_kind(struct image *image, const char *kind) {
    for (size_t i = 0; i < image->kernels.count; i++) {
        const struct metadata *listed = &image->kernels.items[i];
        if (equal(metadata_get(listed, ".kind")->text, kind)) {
            struct kernel kernel = kernel_find(image, metadata_get(listed, ".name")->text);
            launch_alone(&kernel, hip_dynamic_stack_bytes(&kernel));
        }
    }
}

static const struct symbol *find_variable(const struct image *image, const char *name,
                                          size_t size) {
    const struct symbol *symbol = image_symbol(image, name, "");
    if (!symbol)
        gpu_fault("the image lacks the variable %s", name);
    if (symbol->size != size)
        gpu_fault("the variable %s has %zu bytes on the host, and %lu in the image", name, size,
                  symbol->size);
    return symbol;
}

static struct image *loaded(struct module *module) {
    if (module->image)
        return module->image;
    module->image = bundle_load(module->bundle);
    /* A managed variable is a pointer, on both sides, to memory that they share. */
    for (const struct registration *each = registrations; each; each = each->next)
        if (each->module == module && each->managed_memory) {
            const struct symbol *pointer = find_variable(module->image, each->name, sizeof(void *));
            memcpy(host_pointer(pointer->address), &each->managed_memory, sizeof(void *));
        }
    run_kernels_of_kind(module->image, "init");
    return module->image;
}

static struct registration *add(struct module *module, const void *host_address, const char *name,
                                size_t size) {
    struct registration *added = allocate(1, sizeof *added);
    *added = (struct registration){registrations, module, host_address, name, size};
    return registrations = added;
}

static struct registration *find(const void *host_address) {
    struct registration *each = registrations;
    while (each && each->host_address != host_address)
        each = each->next;
    return each;
}

const struct kernel *hip_kernel(const void *host_address) {
    struct registration *found = find(host_address);
    if (found && !found->kernel.name)
        found->kernel = kernel_find(loaded(found->module), found->name);
    return found ? &found->kernel : NULL;
}

const struct symbol *hip_variable(const void *host_address) {
    const struct registration *found = find(host_address);
    return found ? find_variable(loaded(found->module), found->name, found->size) : NULL;
}

/* Under the old driver, each object file registers the one bundle that they share. */
RUNTIME_API struct module *__hipRegisterFatBinary(const struct fat_binary *binary) {
    for (struct module *each = modules; each; each = each->next)
        if (each->bundle == binary->bundle)
            return each;
    struct module *added = allocate(1, sizeof *added);
    *added = (struct module){modules, binary->bundle};
    return modules = added;
}

RUNTIME_API void __hipUnregisterFatBinary(struct module *module) {
    if (module->image && !module->is_finished)
        run_kernels_of_kind(module->image, "fini");
    module->is_finished = true;
}

/* These three are passed further arguments, which say nothing that we need. */
RUNTIME_API void __hipRegisterFunction(struct module *module, const void *host_address,
                                       const char *name) {
    add(module, host_address, name, 0);
}

RUNTIME_API void __hipRegisterVar(struct module *module, const void *host_address, const char *name,
                                  const char *same_name, int is_extern, size_t size) {
    (void)same_name, (void)is_extern;
    add(module, host_address, name, size);
}

RUNTIME_API void __hipRegisterManagedVar(struct module *module, void **pointer,
                                         const void *initial_value, const char *name, size_t size) {
    *pointer = memcpy(memory_allocate(size, true), initial_value, size);
    add(module, pointer, name, sizeof *pointer)->managed_memory = *pointer;
}

/* The new driver's registration code refers to these, whether or not a program has any. */
RUNTIME_API void __hipRegisterSurface(void) {
    cannot_emulate("the program has a surface");
}

RUNTIME_API void __hipRegisterTexture(void) {
    cannot_emulate("the program has a texture");
}
