/* JOB_LINK: restores the objects' names, links them, and checks that no kernel was lost. */
#include "daemon/worker/jobs/tools.h"
#include "daemon/worker/llvm/backend.h"
#include "lib/images/amdgpu_metadata.h"
#include "lib/images/rename.h"
#include "lib/images/usage.h"
#include "lib/inputs/format.h"
#include "lib/plan/names.h"
#include "lib/targets/target.h"

#include <errno.h>
#include <string.h>

/* lld would open the libraries that such a section names, as `#pragma comment(lib)` does. */
static bool names_libraries(const struct elf_edit *object) {
    enum { SHT_LLVM_DEPENDENT_LIBRARIES = 0x6fff4c04 };
    for (size_t i = 0; i < object->section_count; i++) {
        Elf64_Shdr header = elf_edit_header(object, i);
        if (header.sh_type == SHT_LLVM_DEPENDENT_LIBRARIES && header.sh_size)
            return true;
    }
    return false;
}

/* The objects are prepared one at a time, so that no more than two are in memory. */
struct preparation {
    struct execution *execution;
    const struct link_parameters *parameters;
    enum target_family family;
    struct words files; /* for the linker */
    struct amdgpu_metadata metadata;
};

static const char *file_name_of(const struct preparation *preparation, size_t index) {
    /* nvlink goes by the extension. */
    struct bytes input = preparation->execution->inputs.items[index].bytes;
    bool is_cubin = preparation->family == TARGET_NVPTX && !format_is_from_nvcc(input);
    return text_format(preparation->execution->diag->arena, "unit%zu.%s", index,
                       format_of(input) == FORMAT_ARCHIVE ? "a"
                       : is_cubin                         ? "cubin"
                                                          : "o");
}

static int restore_names(struct preparation *preparation, size_t index, struct arena *arena,
                         struct elf_edit *ret_edit) {
    struct execution *execution = preparation->execution;
    struct words originals = preparation->parameters->originals.items[index];
    bool is_amdgpu = preparation->family == TARGET_AMDGPU;
    if (!elf_edit_open(arena, execution->inputs.items[index].bytes, ret_edit) ||
        (is_amdgpu && !amdgpu_metadata_take(&preparation->metadata, ret_edit, originals)))
        return diag_error(execution->diag, -EBADMSG, "a device object is damaged, or not for %s",
                          preparation->parameters->triple);
    if (is_amdgpu && names_libraries(ret_edit)) {
        execution->failure = OUTCOME_UNSUPPORTED;
        return -EPERM;
    }
    return !originals.count || rename_restore(ret_edit, originals)
               ? 0
               : diag_error(execution->diag, -EINVAL, "cannot restore the names in a unit");
}

/* A CPU target's objects are the job's outputs, for the shim to link. */
static int put_object(struct preparation *preparation, size_t index, struct bytes object) {
    struct execution *execution = preparation->execution;
    if (preparation->family != TARGET_CPU)
        return scratch_write(preparation->files.items[index], object, execution->diag);
    execution_add_output(execution, bytes_copy(execution->diag->arena, object));
    return 0;
}

static int prepare_objects(struct preparation *preparation) {
    struct execution *execution = preparation->execution;
    struct arena *arena = execution->diag->arena;
    size_t carrier = 0; /* of AMDGPU's merged note, which has to wait for all the others */
    int r = 0;
    for (size_t i = 0; r == 0 && i < execution->inputs.count; i++) {
        const struct blob *input = &execution->inputs.items[i];
        WORDS_ADD(arena, preparation->files, file_name_of(preparation, i));
        AUTO_ARENA struct arena scratch = {0};
        struct elf_edit *edit = ARENA_NEW(arena, struct elf_edit, 1);
        if (preparation->family == TARGET_AMDGPU ||
            preparation->parameters->originals.items[i].count)
            r = restore_names(preparation, i,
                              preparation->metadata.carrier || preparation->family != TARGET_AMDGPU
                                  ? &scratch
                                  : arena,
                              edit);
        if (preparation->metadata.carrier == edit)
            carrier = i;
        else if (r == 0)
            r = put_object(preparation, i,
                           edit->file.size ? buffer_bytes(&edit->file) : input->bytes);
        if (input->file)
            sealed_file_drop_pages(input->file, 0, input->bytes.size);
    }
    if (r < 0 || !preparation->metadata.carrier)
        return r;
    amdgpu_metadata_put_back(&preparation->metadata);
    return put_object(preparation, carrier, buffer_bytes(&preparation->metadata.carrier->file));
}

static int link_spirv(struct execution *execution, const struct link_parameters *parameters,
                      struct words command) {
    /* Such code imports what its runtime provides, which spirv-link would call missing. */
    int r =
        target_find(parameters->triple)->is_optimised_at_run_time && execution->inputs.count == 1
            ? scratch_write("image", execution->inputs.items[0].bytes, execution->diag)
            : tool_run(execution, TOOL_SPIRV_LINK, command);
    if (r == 0 && parameters->runs_spirv_opt)
        r = tool_run(execution, TOOL_SPIRV_OPT, WORDS("-O", "image", "-o", "image"));
    return r < 0 ? r : tool_run(execution, TOOL_SPIRV_VAL, WORDS("image"));
}

static int run_linker(struct execution *execution, const struct link_parameters *parameters,
                      enum target_family family, struct words files) {
    struct diag *diag = execution->diag;
    struct arena *arena = diag->arena;
    struct words command = {0};
    if (family == TARGET_NVPTX)
        WORDS_ADD(arena, command, "-arch", parameters->arch);
    else if (family == TARGET_AMDGPU)
        WORDS_ADD(arena, command, "ld.lld", "-shared", "--no-undefined", "--no-demangle",
                  "--threads=1");
    WORDS_ADD(arena, command, "-o", "image");
    words_append(arena, &command, parameters->linker_args);
    /* lld keeps symbols in the order in which it first hears of them. */
    VEC_EACH (name, parameters->symbol_order)
        WORDS_ADD(arena, command, text_format(arena, "--undefined=%s", *name));
    words_append(arena, &command, files);
    int r = family == TARGET_NVPTX   ? tool_run(execution, TOOL_NVLINK, command)
            : family == TARGET_SPIRV ? link_spirv(execution, parameters, command)
                                     : backend_run_lld(command, diag);
    struct bytes image = {0};
    if (r == 0)
        r = scratch_read("image", &image, diag);
    execution_add_output(execution, image);
    return r;
}

static int add_definitions(struct bytes file, struct map *defined, struct diag *diag) {
    if (format_of(file) == FORMAT_OTHER) {
        static const char directive[] = ".entry ";
        for (const char *at = bytes_to_text(diag->arena, file); (at = strstr(at, directive));) {
            at += sizeof directive - 1;
            map_add(defined, (struct bytes){(const uint8_t *)at, strcspn(at, "( \n")});
        }
        return 0;
    }
    struct summary summary = {0};
    int r = execution_summarise(file, &summary, diag);
    VEC_EACH (symbol, summary.symbols)
        if (symbol->binding >= BINDING_WEAK)
            map_add(defined, bytes_of(symbol->name));
    return r;
}

static int check_kernels(struct words kernels, struct blobs files, struct diag *diag) {
    struct map defined = {.arena = diag->arena};
    int r = 0;
    for (size_t i = 0; r == 0 && i < files.count; i++)
        r = add_definitions(files.items[i].bytes, &defined, diag);
    if (r < 0)
        return r;
    VEC_EACH (kernel, kernels)
        if (map_get(&defined, bytes_of(*kernel)) == MAP_ABSENT)
            r = diag_error(diag, -ENOENT, "the kernel %s is missing from the device image",
                           names_describe(diag->arena, *kernel));
    return r;
}

int execute_link(struct execution *execution) {
    struct link_parameters parameters = {0};
    const struct target *target = NULL;
    if (DECODE(execution->diag->arena, execution->parameters, link_parameters_code, &parameters) <
            0 ||
        !(target = target_find(parameters.triple)) ||
        parameters.originals.count != execution->inputs.count)
        return execution_refuse(execution);

    bool is_linked_already = parameters.is_bitcode || target->image_is_assembly;
    if (is_linked_already && execution->inputs.count != 1)
        return diag_error(execution->diag, -EINVAL,
                          "an image of %s needs all of its device code as bitcode, for full LTO",
                          parameters.is_bitcode ? "bitcode" : "PTX");
    struct arena *arena = execution->diag->arena;
    struct preparation preparation = {execution, &parameters, target->family,
                                      .metadata = {.listed = {.arena = arena}}};
    if (is_linked_already)
        execution->outputs = execution->inputs;
    int r = is_linked_already ? 0 : prepare_objects(&preparation);
    if (r == 0 && !is_linked_already && target->family != TARGET_CPU)
        r = run_linker(execution, &parameters, target->family, preparation.files);
    if (r < 0)
        return r;
    struct usage usage = {0};
    VEC_EACH (entry, preparation.metadata.entries)
        if (text_equal(entry->key, "amdhsa.kernels"))
            usage = usage_of_amdgpu_kernels(arena, buffer_bytes(&entry->contents));
    if (target->family == TARGET_NVPTX && !is_linked_already)
        usage = usage_of_cubin(arena, execution->outputs.items[0].bytes);
    VEC_PUSH(arena, execution->files,
             (struct side_file){"usage", ENCODE(arena, usage_code, &usage)});
    return check_kernels(parameters.kernels, execution->outputs, execution->diag);
}
