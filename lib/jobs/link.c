/* JOB_LINK: restores the objects' names, links them, and checks that no kernel was lost. */
#include "lib/images/amdgpu_metadata.h"
#include "lib/images/rename.h"
#include "lib/images/usage.h"
#include "lib/inputs/format.h"
#include "lib/jobs/tools.h"
#include "lib/llvm/backend.h"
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

static int restore_objects(const struct link_parameters *parameters, enum target_family family,
                           struct bytes_list objects, struct usage *usage, struct diag *diag) {
    struct arena *arena = diag->arena;
    struct elf_edit *edits = ARENA_NEW(arena, struct elf_edit, objects.count);
    struct amdgpu_metadata metadata = {.listed = {.arena = arena}};
    for (size_t i = 0; i < objects.count; i++) {
        struct words originals = parameters->originals.items[i];
        if (!originals.count && family != TARGET_AMDGPU)
            continue;
        if (!elf_edit_open(arena, objects.items[i], &edits[i]) ||
            (family == TARGET_AMDGPU && !amdgpu_metadata_take(&metadata, &edits[i], originals)))
            return diag_error(diag, -EBADMSG, "a device object is damaged, or not for %s",
                              parameters->triple);
        if (family == TARGET_AMDGPU && names_libraries(&edits[i]))
            return -ENOTSUP;
        if (originals.count && !rename_restore(&edits[i], originals))
            return diag_error(diag, -EINVAL, "cannot restore the names in a unit");
    }
    VEC_EACH (entry, metadata.entries)
        if (text_equal(entry->key, "amdhsa.kernels"))
            *usage = usage_of_amdgpu_kernels(arena, buffer_bytes(&entry->contents));
    amdgpu_metadata_put_back(&metadata);
    for (size_t i = 0; i < objects.count; i++)
        if (edits[i].file.size)
            objects.items[i] = buffer_bytes(&edits[i].file);
    return 0;
}

static int link_spirv(struct execution *execution, const struct link_parameters *parameters,
                      struct words command) {
    /* Such code imports what its runtime provides, which spirv-link would call missing. */
    int r =
        target_find(parameters->triple)->is_optimised_at_run_time && execution->inputs.count == 1
            ? scratch_write("image", execution->inputs.items[0], execution->diag)
            : tool_run(execution, TOOL_SPIRV_LINK, command);
    if (r == 0 && parameters->runs_spirv_opt)
        r = tool_run(execution, TOOL_SPIRV_OPT, WORDS("-O", "image", "-o", "image"));
    return r < 0 ? r : tool_run(execution, TOOL_SPIRV_VAL, WORDS("image"));
}

static int run_linker(struct execution *execution, const struct link_parameters *parameters,
                      enum target_family family) {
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
    for (size_t i = 0; i < execution->inputs.count; i++) {
        /* nvlink goes by the extension. */
        struct bytes input = execution->inputs.items[i];
        const char *extension = format_of(input) == FORMAT_ARCHIVE                      ? "a"
                                : family == TARGET_NVPTX && !format_is_from_nvcc(input) ? "cubin"
                                                                                        : "o";
        const char *name = text_format(arena, "unit%zu.%s", i, extension);
        WORDS_ADD(arena, command, name);
        int r = scratch_write(name, input, diag);
        if (r < 0)
            return r;
    }
    int r = family == TARGET_NVPTX   ? tool_run(execution, TOOL_NVLINK, command)
            : family == TARGET_SPIRV ? link_spirv(execution, parameters, command)
                                     : backend_run_lld(command, diag);
    struct bytes image = {0};
    if (r == 0)
        r = scratch_read("image", &image, diag);
    VEC_PUSH(arena, execution->outputs, image);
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

static int check_kernels(struct words kernels, struct bytes_list files, struct diag *diag) {
    struct map defined = {.arena = diag->arena};
    int r = 0;
    for (size_t i = 0; r == 0 && i < files.count; i++)
        r = add_definitions(files.items[i], &defined, diag);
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
    struct usage usage = {0};
    int r = is_linked_already ? 0
                              : restore_objects(&parameters, target->family, execution->inputs,
                                                &usage, execution->diag);
    if (r < 0)
        return r;
    if (is_linked_already || target->family == TARGET_CPU)
        execution->outputs = execution->inputs;
    else
        r = run_linker(execution, &parameters, target->family);
    if (r < 0)
        return r;
    struct arena *arena = execution->diag->arena;
    if (target->family == TARGET_NVPTX && !is_linked_already)
        usage = usage_of_cubin(arena, execution->outputs.items[0]);
    VEC_PUSH(arena, execution->files,
             (struct side_file){"usage", ENCODE(arena, usage_code, &usage)});
    return check_kernels(parameters.kernels, execution->outputs, execution->diag);
}
