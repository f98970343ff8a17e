#include "daemon/worker/llvm/backend.h"

#include "daemon/worker/llvm/amdgpu_unit.h"
#include "daemon/worker/llvm/bridge.h"
#include "daemon/worker/llvm/call_report.h"
#include "daemon/worker/llvm/lds_guards.h"
#include "daemon/worker/llvm/openmp_guards.h"
#include "daemon/worker/llvm/summarise.h"
#include "lib/base/file.h"
#include "lib/base/map.h"
#include "lib/plan/names.h"
#include "lib/targets/target.h"

#include <errno.h>
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/TargetMachine.h>
#include <llvm/Config/llvm-config.h>
#include <stdlib.h>
#include <string.h>

struct results {
    struct diag *diag;
    struct bytes_list outputs;
    struct side_files files;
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

static void take_temporary(void *context, const char *name, const char *data, size_t size) {
    struct results *results = context;
    struct arena *arena = results->diag->arena;
    VEC_PUSH(arena, results->files,
             (struct side_file){text_clone(arena, name),
                                bytes_copy(arena, (struct bytes){(const uint8_t *)data, size})});
}

static struct bridge_sink sink_for(struct results *results) {
    return (struct bridge_sink){results, take_message, take_output, take_temporary};
}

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
    struct bridge_sink sink = sink_for(&results);
    LLVMModuleRef module =
        bridge_load(bridge_new_context(), bitcode.data, bitcode.size, false, &sink);
    if (!module)
        return -EBADMSG;
    *ret_summary = summarise_module(diag->arena, module);
    if (ret_summary->unsplit_reason)
        return 0;
    bridge_print_flags(module, flags_of_own_module, &sink);
    ret_summary->module_flags = bytes_to_text(diag->arena, results.outputs.items[0]);
    return 0;
}

static int extract(struct bytes bitcode, struct bytes *ret_containers, struct diag *diag) {
    struct results results = {.diag = diag};
    struct bridge_sink sink = sink_for(&results);
    LLVMModuleRef module =
        bridge_load(bridge_new_context(), bitcode.data, bitcode.size, true, &sink);
    if (!module)
        return -EBADMSG;
    struct buffer containers = {.arena = diag->arena};
    for (LLVMValueRef at = LLVMGetFirstGlobal(module); at; at = LLVMGetNextGlobal(at)) {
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
    struct results results = {.diag = diag};
    struct bridge_sink sink = sink_for(&results);
    object = bytes_copy(diag->arena, object); /* LLVM wants it aligned */
    if (!bridge_describe_object(object.data, object.size, &sink) || results.outputs.count != 2)
        return -EBADMSG;
    *ret_triple = (const char *)results.outputs.items[0].data;
    *ret_arch = (const char *)results.outputs.items[1].data;
    return 0;
}

static uint64_t short_md5(struct bytes bytes) {
    return bridge_short_md5(bytes.data, bytes.size);
}

static const char *demangle(struct arena *arena, const char *name) {
    char *demangled = bridge_demangle(name);
    const char *text = demangled ? text_clone(arena, demangled) : name;
    free(demangled);
    return text;
}

static int slice_module(struct bytes bitcode, const struct slice *slices, size_t count,
                        struct bytes_list *ret_slices, struct diag *diag) {
    struct results results = {.diag = diag};
    struct bridge_sink sink = sink_for(&results);
    LLVMModuleRef module =
        bridge_load(bridge_new_context(), bitcode.data, bitcode.size, true, &sink);
    if (!module)
        return -EBADMSG;
    struct bridge_slice *requests = ARENA_NEW(diag->arena, struct bridge_slice, count);
    for (size_t i = 0; i < count; i++) {
        VEC(struct bridge_slice_entry) entries = {0};
        VEC_EACH (entry, slices[i])
            VEC_PUSH(diag->arena, entries,
                     (struct bridge_slice_entry){.name = entry->name,
                                                 .new_name = entry->new_name,
                                                 .with_body = entry->action != SLICE_DECLARE,
                                                 .is_borrowed = entry->action == SLICE_BORROW,
                                                 .is_local = entry->is_local,
                                                 .needs_second_caller = entry->needs_second_caller,
                                                 .is_constant = entry->is_constant,
                                                 .is_kept = entry->is_kept,
                                                 .visibility = (int)entry->visibility,
                                                 .address_space = entry->address_space,
                                                 .prototype = entry->declaration.prototype,
                                                 .size = entry->declaration.size,
                                                 .alignment = entry->declaration.alignment});
        requests[i] =
            (struct bridge_slice){entries.items,
                                  entries.count,
                                  slices[i].namesakes.items,
                                  slices[i].namesakes.count,
                                  .is_inline_function = slices[i].kind == SLICE_OF_INLINE_FUNCTION,
                                  .is_declarations = slices[i].kind == SLICE_OF_DECLARATIONS};
    }
    if (!bridge_slice_module(module, requests, count, &sink))
        return -EINVAL;
    *ret_slices = results.outputs;
    return 0;
}

struct masking {
    struct arena *arena;
    struct debug_mask *mask;
};

static const char *add_masked_string(void *context, const char *text, size_t size) {
    struct masking *masking = context;
    return names_add_placeholder(masking->arena, &masking->mask->originals,
                                 text_copy(masking->arena, size ? text : "", size));
}

static uint32_t add_masked_lines(void *context, const uint32_t *lines, size_t count) {
    struct masking *masking = context;
    bool are_short = count < FIRST_LONG_LINE - FIRST_SHORT_LINE;
    for (size_t i = 0; i < count; i++) {
        VEC_PUSH(masking->arena, masking->mask->lines, lines[i]);
        are_short &= lines[i] < FIRST_LONG_LINE;
    }
    return masking->mask->first_line = are_short ? FIRST_SHORT_LINE : FIRST_LONG_LINE;
}

static int mask_slices(struct bytes_list slices, struct debug_mask *mask,
                       struct bytes_list *ret_slices, struct diag *diag) {
    struct results results = {.diag = diag};
    struct bridge_sink sink = sink_for(&results);
    LLVMContextRef context = bridge_new_context();
    LLVMModuleRef *modules = ARENA_NEW(diag->arena, LLVMModuleRef, slices.count);
    for (size_t i = 0; i < slices.count; i++)
        if (!(modules[i] =
                  bridge_load(context, slices.items[i].data, slices.items[i].size, false, &sink)))
            return -EBADMSG;
    struct bridge_mask request = {&(struct masking){diag->arena, mask}, add_masked_string,
                                  add_masked_lines};
    const char *unknown = bridge_mask_modules(modules, slices.count, &request, &sink);
    if (unknown)
        diag_add(diag, "%s", unknown);
    *ret_slices = results.outputs;
    return 0;
}

struct compilation {
    struct arena *arena;
    struct map exports;
    struct map *overridden; /* for each input */
    const struct compile_parameters *parameters;
    bool is_amdgpu_unit;
    const struct bridge_sink *sink;
    bool guards_lds;
    LLVMModuleRef module; /* of a unit, once it is optimised */
    struct machine_functions measured;
    bool has_wrong_guard;
};

static bool prevails(void *context, size_t input, const char *name, size_t size) {
    const struct compilation *compilation = context;
    return map_get(&compilation->overridden[input], (struct bytes){(const uint8_t *)name, size}) ==
           MAP_ABSENT;
}

static bool is_exported(void *context, const char *name, size_t size) {
    const struct compilation *compilation = context;
    return map_get(&compilation->exports, (struct bytes){(const uint8_t *)name, size}) !=
           MAP_ABSENT;
}

static void before_placing_lds(const struct compilation *compilation, LLVMModuleRef module) {
    const char *const command[] = {"-mllvm", LDS_NO_BLOCK_OPTION};
    if (compilation->parameters->has_dynamic_lds && lds_block_may_crowd_out_dynamic(module))
        bridge_parse_options(command, COUNT_OF(command), compilation->sink);
    lds_mark_uses(module);
}

static void after_placing_lds(const struct compilation *compilation, LLVMModuleRef module) {
    lds_unmark_uses(module);
    /* A unit gets this with its other preparations. */
    if (!compilation->is_amdgpu_unit)
        lds_pass_kernel_number(module);
}

static void around_pass(void *context, LLVMModuleRef module, enum bridge_pass pass, bool is_after) {
    struct compilation *compilation = context;
    bool is_guarded = pass == BRIDGE_OPENMP_OPT && compilation->parameters->guards_openmp;
    if (is_guarded && is_after)
        compilation->has_wrong_guard |= !openmp_guard_after_pass(module);
    else if (is_guarded)
        openmp_guard_before_pass(module);
    else if (pass == BRIDGE_LOWER_LDS && compilation->guards_lds)
        (is_after ? after_placing_lds : before_placing_lds)(compilation, module);
}

static void before_codegen(void *context, LLVMModuleRef module) {
    struct compilation *compilation = context;
    compilation->module = module;
    if (compilation->is_amdgpu_unit)
        amdgpu_unit_prepare(module, &compilation->parameters->pointers);
}

static void note_machine_code(void *context, LLVMValueRef function, const uint32_t *registers,
                              uint32_t frame_bytes) {
    struct compilation *compilation = context;
    struct machine_function measured = {function, .frame_bytes = frame_bytes};
    registers_raise(measured.registers, registers);
    VEC_PUSH(compilation->arena, compilation->measured, measured);
}

static struct bridge_pointers pointers_for(const struct pointer_parameters *pointers,
                                           struct compilation *compilation) {
    VEC(struct bridge_pinned) pinned = {0};
    VEC_EACH (variable, pointers->pinned)
        VEC_PUSH(compilation->arena, pinned,
                 (struct bridge_pinned){variable->name, variable->address, variable->alignment,
                                        variable->escapes});
    return (struct bridge_pointers){
        pointers->copies.items, pointers->copies.count,
        pinned.items,           pinned.count,
        pointers->pinned_bytes, pointers->calls_other_units ? pointers->registers : NULL};
}

static struct map set_of(struct arena *arena, struct words words) {
    struct map set = {.arena = arena};
    VEC_EACH (word, words)
        map_add(&set, bytes_of(*word));
    return set;
}

/* LLVMParseCommandLineOptions would pass over an unknown option in silence. */
static int apply_llvm_args(const struct compile_parameters *parameters, struct results *results) {
    struct words command = {0};
    WORDS_ADD(results->diag->arena, command, "-mllvm");
    if (parameters->guards_openmp)
        WORDS_ADD(results->diag->arena, command, OPENMP_ROUNDS_OPTION);
    words_append(results->diag->arena, &command, parameters->options.llvm_args);
    /* We cannot look at the module in the middle of a pipeline of the user's. */
    if (parameters->has_dynamic_lds && *parameters->options.pipeline)
        WORDS_ADD(results->diag->arena, command, LDS_NO_BLOCK_OPTION);
    struct bridge_sink sink = sink_for(results);
    return command.count == 1 || bridge_parse_options(command.items, command.count, &sink)
               ? 0
               : -EINVAL;
}

static bool needs_lds_guards(const struct compile_parameters *parameters) {
    const struct pointer_parameters *pointers = &parameters->pointers;
    /* A pointer can lead to one of the unit's own functions only if they stay together. */
    return parameters->is_fallback || parameters->has_dynamic_lds ||
           (pointers->calls_indirectly && !pointers->calls_other_units &&
            !pointers->reports_registers);
}

static const char *pipeline_for(const struct codegen_options *options) {
    return !*options->pipeline && target_find(options->triple)->is_optimised_at_run_time
               ? "no-op-module"
               : options->pipeline;
}

static const char *second_pipeline_for(struct arena *arena, const struct codegen_options *options) {
    return options->optimises_twice && !*pipeline_for(options)
               ? text_format(arena, "default<O%u>", options->opt_level)
               : "";
}

/* Compiles once more if OpenMPOpt may have made a kernel SPMD wrongly. */
static bool run_lto(const struct bridge_lto *request, struct compilation *compilation,
                    struct results *results) {
    size_t messages = results->diag->messages.count;
    bool succeeded = bridge_run_lto(request, compilation->sink);
    if (!compilation->has_wrong_guard)
        return succeeded;
    results->diag->messages.count = messages;
    *results = (struct results){.diag = results->diag};
    compilation->measured.count = 0;
    const char *const command[] = {"-mllvm", OPENMP_NO_SPMD_OPTION};
    return bridge_parse_options(command, COUNT_OF(command), compilation->sink) &&
           bridge_run_lto(request, compilation->sink);
}

static const char *find_fault(const struct compilation *compilation) {
    const char *stray =
        compilation->is_amdgpu_unit ? amdgpu_unit_find_stray_intrinsic(compilation->module) : NULL;
    return stray ? text_format(compilation->arena,
                               "a function that is not inlined into a kernel would call %s", stray)
                 : NULL;
}

static int add_call_report(const struct compilation *compilation, struct results *results) {
    struct arena *arena = compilation->arena;
    struct call_report calls = {0};
    /* LTO compiles nothing for a unit that turns out to be empty. */
    if (compilation->module) {
        if (!call_report_make(arena, compilation->module, compilation->parameters,
                              compilation->measured, &calls))
            return diag_error(results->diag, -EINVAL, "cannot count a function's registers");
        calls.fault = find_fault(compilation);
    }
    VEC_PUSH(arena, results->files,
             (struct side_file){CALLS_FILE, ENCODE(arena, call_report_code, &calls)});
    return 0;
}

static int compile(const struct compile_parameters *parameters, struct bytes_list inputs,
                   struct bytes_list *ret_outputs, struct side_files *ret_files,
                   struct diag *diag) {
    struct arena *arena = diag->arena;
    const struct codegen_options *options = &parameters->options;
    struct results results = {.diag = diag};
    int r = apply_llvm_args(parameters, &results);
    if (r < 0)
        return r;

    enum target_family family = target_find(options->triple)->family;
    struct bridge_sink sink = sink_for(&results);
    struct compilation compilation = {arena,
                                      set_of(arena, parameters->exports),
                                      ARENA_NEW(arena, struct map, inputs.count),
                                      parameters,
                                      parameters->is_unit && family == TARGET_AMDGPU,
                                      &sink};
    /* Falling back must not bring on a fault that the units did not have. */
    compilation.guards_lds =
        family == TARGET_AMDGPU && (parameters->is_unit || parameters->is_fallback);
    bool is_measured = compilation.is_amdgpu_unit && pointers_need_measuring(&parameters->pointers);
    bool has_thin_input = false;
    struct bridge_input *modules = ARENA_NEW(arena, struct bridge_input, inputs.count);
    for (size_t i = 0; i < inputs.count; i++) {
        modules[i] = (struct bridge_input){inputs.items[i].data, inputs.items[i].size,
                                           text_format(arena, INPUT_LABEL "%zu>", i)};
        has_thin_input = has_thin_input || bridge_is_thin(modules[i].data, modules[i].size);
        if (i < parameters->overridden.count)
            compilation.overridden[i] = set_of(arena, parameters->overridden.items[i]);
    }

    bool is_elf = family == TARGET_AMDGPU || family == TARGET_CPU;
    /* There is one name, so there must be one object. */
    bool splits_dwarf = *parameters->dwo_name && !has_thin_input;
    struct bridge_lto request = {
        .triple = options->triple,
        .processor = family == TARGET_SPIRV ? "" : target_id_processor(arena, options->arch),
        .features = options->features.items,
        .feature_count = options->features.count,
        .opt_level = options->opt_level,
        .codegen_level = options->codegen_level,
        .partitions = options->partitions && is_elf && !splits_dwarf ? options->partitions : 1,
        .pipeline = pipeline_for(options),
        .second_pipeline = second_pipeline_for(arena, options),
        /* The guard takes the place of full LTO's pipeline, and ThinLTO has another. */
        .guards_openmp = parameters->guards_openmp && !has_thin_input,
        .watches_passes = compilation.guards_lds && !has_thin_input && needs_lds_guards(parameters),
        .record_file = *options->record_format ? "record" : "",
        .record_format = options->record_format,
        .record_passes = options->record_passes,
        .dwo_file = splits_dwarf ? DWO_FILE : "",
        .dwo_name = splits_dwarf ? parameters->dwo_name : "",
        .sees_whole_program = options->sees_whole_program,
        .keeps_temporaries = options->keeps_temporaries,
        .emits_bitcode = options->emits_bitcode,
        .emits_assembly = family == TARGET_NVPTX,
        .is_position_independent = is_elf,
        .has_section_per_symbol = options->runs_in_linker && is_elf,
        .is_unit = parameters->is_unit,
        .module_flags = parameters->module_flags.items,
        .module_flags_count = parameters->module_flags.count,
        .late_callees = parameters->late_callees.items,
        .late_callee_count = parameters->late_callees.count,
        .needs_second_caller = parameters->needs_second_caller,
        .pointers = pointers_for(&parameters->pointers, &compilation),
        .inputs = modules,
        .input_count = inputs.count,
        .context = &compilation,
        .prevails = prevails,
        .is_exported = is_exported,
        .around_pass = around_pass,
        .before_codegen = before_codegen,
        .note_machine_code = is_measured ? note_machine_code : NULL,
    };
    if (!run_lto(&request, &compilation, &results))
        return -EINVAL;
    struct bytes record, dwo;
    if (splits_dwarf && file_read(arena, DWO_FILE, &dwo) == 0 &&
        bytes_contain(dwo, ".debug_info.dwo"))
        VEC_PUSH(arena, results.files, (struct side_file){DWO_FILE, dwo});
    if (*request.record_file && file_read(arena, request.record_file, &record) == 0)
        VEC_PUSH(arena, results.files, (struct side_file){options->record_format, record});
    r = parameters->is_unit ? add_call_report(&compilation, &results) : 0;
    if (r < 0)
        return r;
    *ret_files = results.files;
    *ret_outputs = results.outputs;
    return 0;
}

#ifdef HAS_LLD_LIBRARIES
static int run_lld(struct words command, struct diag *diag) {
    struct results results = {.diag = diag};
    struct bridge_sink sink = sink_for(&results);
    return bridge_run_lld(command.items, command.count, &sink) ? 0 : -EINVAL;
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
                       bridge_constant_bytes(context, payload.data, payload.size));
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
    .compile = compile,
    .extract = extract,
    .describe_object = describe_object,
    .short_md5 = short_md5,
    .demangle = demangle,
    .compile_registration = compile_registration,
#ifdef HAS_LLD_LIBRARIES
    .run_lld = run_lld,
#endif
};
