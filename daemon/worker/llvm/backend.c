#include "daemon/worker/llvm/backend.h"

#include "daemon/worker/llvm/compile.h"
#include "daemon/worker/llvm/summarise.h"
#include "daemon/worker/llvm/values.h"

#include <errno.h>
#include <llvm-c/IRReader.h>
#include <llvm/Config/llvm-config.h>
#include <string.h>

/* These module flags say nothing about other modules' code. Leaving them out means that compiling
 * one file for debugging does not change the key of every unit. */
static const char *const flags_of_own_module[] = {"Debug Info Version",
                                                  "Dwarf Version",
                                                  "DWARF64",
                                                  "debug-info-assignment-tracking",
                                                  "frame-pointer",
                                                  "uwtable",
                                                  "EnableSplitLTOUnit",
                                                  "ThinLTO",
                                                  "UnifiedLTO",
                                                  NULL};

static int summarise(struct bytes bitcode, struct summary *ret_summary, struct diag *diag) {
    struct results results = {.diag = diag};
    LLVMModuleRef module = bridge_load(bridge_new_context(), bitcode, false, &results);
    if (!module)
        return -EBADMSG;
    *ret_summary = summarise_module(diag->arena, module);
    if (ret_summary->unsplit_reason)
        return 0;
    bridge_print_flags(module, flags_of_own_module, &results);
    ret_summary->module_flags = bytes_to_text(diag->arena, results.outputs.items[0]);
    return 0;
}

static int extract(struct bytes bitcode, struct bytes *ret_containers, struct diag *diag) {
    struct results results = {.diag = diag};
    LLVMModuleRef module = bridge_load(bridge_new_context(), bitcode, true, &results);
    if (!module)
        return -EBADMSG;
    struct buffer containers = {.arena = diag->arena};
    EACH_VARIABLE (at, module) {
        const char *section = LLVMGetSection(at);
        LLVMValueRef value = LLVMGetInitializer(at);
        if (section && text_equal(section, ".llvm.offloading") && value &&
            LLVMIsAConstantDataArray(value) && LLVMIsConstantString(value)) {
            size_t size;
            const char *data = LLVMGetAsString(value, &size);
            buffer_append(&containers, (struct bytes){(const uint8_t *)data, size});
        }
    }
    *ret_containers = buffer_bytes(&containers);
    return 0;
}

static int describe_object(struct bytes object, const char **ret_triple, const char **ret_arch,
                           struct diag *diag) {
    return bridge_describe_object(bytes_copy(diag->arena, object), ret_triple, ret_arch,
                                  &(struct results){diag})
               ? 0
               : -EBADMSG;
}

static int slice_module(struct bytes bitcode, const struct slice *slices, size_t count,
                        struct results *results) {
    LLVMModuleRef module = bridge_load(bridge_new_context(), bitcode, true, results);
    return module && bridge_slice_module(module, slices, count, results) ? 0 : -EBADMSG;
}

static int mask_slices(struct bytes_list slices, struct debug_mask *mask, struct results *results) {
    LLVMContextRef context = bridge_new_context();
    LLVMModuleRef *modules = ARENA_NEW(results->diag->arena, LLVMModuleRef, slices.count);
    for (size_t i = 0; i < slices.count; i++)
        if (!(modules[i] = bridge_load(context, slices.items[i], false, results)))
            return -EBADMSG;
    const char *unknown = bridge_mask_modules(modules, slices.count, mask, results);
    if (unknown)
        diag_add(results->diag, "%s", unknown);
    return 0;
}

#ifdef HAS_LLD_LIBRARIES
static int run_lld(struct words command, struct diag *diag) {
    struct results results = {.diag = diag};
    return bridge_run_lld(command, &results) ? 0 : -EINVAL;
}
#endif

static int registration_error(struct diag *diag, const char *host_triple, const char *cause) {
    return diag_error(diag, -EINVAL, "cannot build the registration object for %s: %s", host_triple,
                      cause);
}

static int compile_registration(const char *ir, struct bytes payload, const char *host_triple,
                                struct bytes *ret_object, struct diag *diag) {
    char *error = NULL;
    LLVMTargetRef target;
    if (LLVMGetTargetFromTriple(host_triple, &target, &error))
        return registration_error(diag, host_triple, error);
    LLVMTargetMachineRef machine = LLVMCreateTargetMachine(
        target, host_triple, "", "", LLVMCodeGenLevelNone, LLVMRelocPIC, LLVMCodeModelDefault);
    bridge_use_init_array(machine);

    LLVMContextRef context = LLVMContextCreate();
    LLVMModuleRef module;
    LLVMMemoryBufferRef buffer =
        LLVMCreateMemoryBufferWithMemoryRange(ir, strlen(ir), "offload.registration", true);
    if (LLVMParseIRInContext(context, buffer, &module, &error))
        return registration_error(diag, host_triple, error);
    LLVMSetTarget(module, host_triple);
    LLVMSetModuleDataLayout(module, LLVMCreateTargetDataLayout(machine));
    LLVMSetInitializer(LLVMGetNamedGlobal(module, REGISTRATION_PAYLOAD),
                       bridge_constant_bytes(context, payload));
    if (LLVMTargetMachineEmitToMemoryBuffer(machine, module, LLVMObjectFile, &error, &buffer))
        return registration_error(diag, host_triple, error);
    *ret_object =
        (struct bytes){(const uint8_t *)LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer)};
    return 0;
}

const struct backend llvm_backend = {
    .llvm_major = LLVM_VERSION_MAJOR,
    .initialise = bridge_initialise,
    .summarise = summarise,
    .slice = slice_module,
    .mask = mask_slices,
    .compile = compile_bitcode,
    .extract = extract,
    .describe_object = describe_object,
    .short_md5 = bridge_short_md5,
    .demangle = bridge_demangle,
    .compile_registration = compile_registration,
#ifdef HAS_LLD_LIBRARIES
    .run_lld = run_lld,
#endif
};
