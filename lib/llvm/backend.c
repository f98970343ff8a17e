#include "lib/llvm/backend.h"

#include "lib/base/map.h"
#include "lib/llvm/bridge.h"
#include "lib/llvm/summarise.h"
#include "lib/targets/target.h"
#include "lib/targets/version.h"

#include <errno.h>
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/TargetMachine.h>
#include <llvm/Config/llvm-config.h>
#include <string.h>

struct results {
    struct diag *diag;
    struct bytes_list outputs;
};

static void take_message(void *context, const char *severity, const char *text) {
    struct results *results = context;
    size_t size = strlen(text);
    while (size && text[size - 1] == '\n')
        size--;
    diag_add(results->diag, "%s%s%.*s", severity ? severity : "", severity ? ": " : "", (int)size,
             text);
}

static void take_output(void *context, const char *data, size_t size) {
    struct results *results = context;
    VEC_PUSH(results->diag->arena, results->outputs,
             bytes_copy(results->diag->arena, (struct bytes){(const uint8_t *)data, size}));
}

static struct bridge_sink sink_for(struct results *results) {
    return (struct bridge_sink){results, take_message, take_output};
}

void backend_initialise(void) {
    bridge_initialise();
}

uint32_t backend_llvm_major(void) {
    return LLVM_VERSION_MAJOR;
}

int backend_summarise(struct bytes bitcode, struct summary *ret_summary, struct diag *diag) {
    struct results results = {.diag = diag};
    struct bridge_sink sink = sink_for(&results);
    LLVMModuleRef module = bridge_load(bitcode.data, bitcode.size, false, &sink);
    return module ? summarise_module(diag->arena, module, ret_summary) : -EBADMSG;
}

int backend_slice(struct bytes bitcode, const struct slice *slices, size_t count,
                  struct bytes_list *ret_slices, struct diag *diag) {
    struct results results = {.diag = diag};
    struct bridge_sink sink = sink_for(&results);
    LLVMModuleRef module = bridge_load(bitcode.data, bitcode.size, true, &sink);
    if (!module || !bridge_prepare_slicing(module, &sink))
        return -EBADMSG;
    for (size_t i = 0; i < count; i++) {
        VEC(struct bridge_slice_entry) entries = {0};
        VEC_EACH (entry, slices[i])
            VEC_PUSH(diag->arena, entries,
                     (struct bridge_slice_entry){.name = entry->name,
                                                 .new_name = entry->new_name,
                                                 .with_body = entry->action != SLICE_DECLARE,
                                                 .is_borrowed = entry->action == SLICE_BORROW,
                                                 .is_local = entry->is_local,
                                                 .is_kept = entry->is_kept,
                                                 .visibility = (int)entry->visibility});
        if (!bridge_slice(module, entries.items, entries.count, &sink))
            return -EINVAL;
    }
    *ret_slices = results.outputs;
    return 0;
}

struct resolution {
    struct map exports;
    struct map *overridden; /* for each input */
};

static bool prevails(void *context, size_t input, const char *name, size_t size) {
    const struct resolution *resolution = context;
    return map_get(&resolution->overridden[input], (struct bytes){(const uint8_t *)name, size}) ==
           MAP_ABSENT;
}

static bool is_exported(void *context, const char *name, size_t size) {
    const struct resolution *resolution = context;
    return map_get(&resolution->exports, (struct bytes){(const uint8_t *)name, size}) != MAP_ABSENT;
}

static struct map set_of(struct arena *arena, struct words words) {
    struct map set = {.arena = arena};
    VEC_EACH (word, words)
        map_add(&set, bytes_of(*word));
    return set;
}

/* LLVMParseCommandLineOptions would pass over an unknown option in silence. */
static int apply_llvm_args(struct words args, struct results *results) {
    struct words command = {0};
    WORDS_ADD(results->diag->arena, command, "-mllvm");
    words_append(results->diag->arena, &command, args);
    struct bridge_sink sink = sink_for(results);
    return !args.count || bridge_parse_options(command.items, command.count, &sink) ? 0 : -EINVAL;
}

int backend_compile(const struct compile_parameters *parameters, struct bytes_list inputs,
                    struct bytes_list *ret_outputs, struct diag *diag) {
    struct arena *arena = diag->arena;
    const struct codegen_options *options = &parameters->options;
    struct results results = {.diag = diag};
    int r = apply_llvm_args(options->llvm_args, &results);
    if (r < 0)
        return r;

    struct resolution resolution = {set_of(arena, parameters->exports),
                                    ARENA_NEW(arena, struct map, inputs.count)};
    struct bridge_input *modules = ARENA_NEW(arena, struct bridge_input, inputs.count);
    for (size_t i = 0; i < inputs.count; i++) {
        modules[i] = (struct bridge_input){inputs.items[i].data, inputs.items[i].size};
        if (i < parameters->overridden.count)
            resolution.overridden[i] = set_of(arena, parameters->overridden.items[i]);
    }

    enum target_family family = target_find(options->triple)->family;
    bool as_in_a_linker = !llvm_version_find(LLVM_VERSION_MAJOR)->wrapper_runs_lto;
    struct bridge_lto request = {
        .triple = options->triple,
        .processor = target_id_processor(arena, options->arch),
        .features = options->features.items,
        .feature_count = options->features.count,
        .opt_level = options->opt_level,
        .codegen_level = options->codegen_level,
        .partitions = options->partitions && family != TARGET_NVPTX ? options->partitions : 1,
        .emits_assembly = family == TARGET_NVPTX,
        .is_position_independent = family != TARGET_NVPTX,
        .has_section_per_symbol = as_in_a_linker && family != TARGET_NVPTX,
        .exports_exactly = parameters->is_unit,
        .inputs = modules,
        .input_count = inputs.count,
        .context = &resolution,
        .prevails = prevails,
        .is_exported = is_exported,
    };
    struct bridge_sink sink = sink_for(&results);
    if (!bridge_run_lto(&request, &sink))
        return -EINVAL;
    *ret_outputs = results.outputs;
    return 0;
}

int backend_run_lld(struct words command, struct diag *diag) {
    struct results results = {.diag = diag};
    struct bridge_sink sink = sink_for(&results);
    return bridge_run_lld(command.items, command.count, &sink) ? 0 : -EINVAL;
}

static int registration_error(struct diag *diag, const char *host_triple, const char *cause) {
    return diag_error(diag, -EINVAL, "cannot build the registration object for %s: %s", host_triple,
                      cause);
}

int backend_compile_registration(const struct registration *registration, const char *host_triple,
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
    LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRange(
        registration->ir, strlen(registration->ir), "offload.registration", true);
    if (LLVMParseIRInContext(context, buffer, &module, &error))
        return registration_error(diag, host_triple, error);
    LLVMSetTarget(module, host_triple);
    LLVMSetModuleDataLayout(module, LLVMCreateTargetDataLayout(machine));
    for (size_t i = 0; i < registration->payloads.count; i++) {
        struct bytes payload = registration->payloads.items[i];
        LLVMSetInitializer(
            LLVMGetNamedGlobal(module, text_format(diag->arena, REGISTRATION_PAYLOAD, i)),
            LLVMConstStringInContext2(context, (const char *)payload.data, payload.size, true));
    }
    if (LLVMTargetMachineEmitToMemoryBuffer(machine, module, LLVMObjectFile, &error, &buffer))
        return registration_error(diag, host_triple, error);
    *ret_object =
        (struct bytes){(const uint8_t *)LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer)};
    return 0;
}
