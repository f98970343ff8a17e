#include "daemon/worker/jobs/execution.h"

#include "daemon/worker/llvm/backend.h"
#include "lib/inputs/format.h"
#include "lib/inputs/spirv.h"

#include <errno.h>

const struct backend *backend;

int execution_refuse(struct execution *execution) {
    return diag_error(execution->diag, -EPROTO, "a worker was given a malformed job");
}

void execution_add_output(struct execution *execution, struct bytes output) {
    struct arena *arena = execution->diag->arena;
    VEC_PUSH(arena, execution->outputs, blob_of_pieces(arena, (struct bytes_list){&output, 1}));
}

/* Returns NULL, or what is wrong with the object. */
static const char *summary_of_object(struct arena *arena, struct bytes object,
                                     struct summary *ret_summary) {
    struct object_symbols symbols;
    const char *fault = (format_of(object) == FORMAT_SPIRV ? spirv_symbols : elf_global_symbols)(
        arena, object, &symbols);
    if (fault)
        return fault;
    struct summary summary = {.is_native = true};
    VEC_EACH (symbol, symbols) {
        enum binding defined = symbol->is_weak ? BINDING_WEAK : BINDING_STRONG;
        enum binding undefined = symbol->is_weak ? BINDING_WEAK_UNDEFINED : BINDING_UNDEFINED;
        bool is_kernel =
            symbol->is_function &&
            (symbol->is_entry_point || text_starts_with(symbol->name, "__omp_offloading_"));
        VEC_PUSH(arena, summary.symbols,
                 (struct symbol){
                     .name = symbol->name,
                     .kind = symbol->is_function ? SYMBOL_FUNCTION : SYMBOL_VARIABLE,
                     .binding = symbol->is_defined ? defined : undefined,
                     .visibility = symbol->is_hidden ? VISIBILITY_HIDDEN : VISIBILITY_DEFAULT,
                     .flags = is_kernel ? SYMBOL_KERNEL : 0,
                 });
    }
    *ret_summary = summary;
    return NULL;
}

int execution_summarise(struct bytes input, struct summary *ret_summary, struct diag *diag) {
    enum file_format format = format_of(input);
    if (format == FORMAT_BITCODE)
        return backend->summarise(input, ret_summary, diag);
    const char *fault =
        format == FORMAT_ELF_OBJECT || format == FORMAT_ELF_LINKED || format == FORMAT_SPIRV
            ? summary_of_object(diag->arena, input, ret_summary)
            : "it is neither bitcode nor an object";
    return fault ? diag_error(diag, -EBADMSG, "%s", fault) : 0;
}

/* One module may give several objects, which refer to each other. */
int execution_report_unit(struct execution *execution, struct unit_report report) {
    struct arena *arena = execution->diag->arena;
    struct words referred = {0};
    struct map known = {.arena = arena};
    VEC_EACH (object, execution->outputs) {
        struct summary summary = {0};
        int r = format_of(object->bytes) == FORMAT_ELF_OBJECT
                    ? execution_summarise(object->bytes, &summary, execution->diag)
                    : 0;
        if (r < 0)
            return r;
        VEC_EACH (symbol, summary.symbols) {
            if (symbol->binding >= BINDING_WEAK)
                map_add(&known, bytes_of(symbol->name));
            else
                VEC_PUSH(arena, referred, symbol->name);
        }
    }
    VEC_EACH (name, referred)
        if (map_add(&known, bytes_of(*name)))
            VEC_PUSH(arena, report.undefined, *name);
    execution_add_output(execution, ENCODE(arena, codec_unit_report, &report));
    return 0;
}
