#include "daemon/worker/llvm/linkage.h"

#include "daemon/worker/llvm/values.h"

#include <llvm-c/Comdat.h>

void linkage_settle(LLVMModuleRef module, const struct compile_parameters *parameters,
                    const struct map *exports) {
    AUTO_ARENA struct arena scratch = {0};
    struct value_list globals = module_globals(&scratch, module), kept = {0};
    VEC_EACH (global, globals) {
        LLVMLinkage linkage = LLVMGetLinkage(*global);
        if (LLVMIsDeclaration(*global) || global_is_local(*global) ||
            linkage == LLVMAvailableExternallyLinkage || linkage == LLVMAppendingLinkage)
            continue;
        /* The loader finds kernels in the dynamic symbol table. */
        if (LLVMIsAFunction(*global) && function_is_amdgpu_kernel(*global) &&
            LLVMGetVisibility(*global) == LLVMHiddenVisibility)
            LLVMSetVisibility(*global, LLVMProtectedVisibility);
        if (parameters->is_unit && !map_has(exports, bytes_of(value_name(*global))))
            LLVMSetLinkage(*global, LLVMInternalLinkage);
    }
    VEC_EACH (name, parameters->unit.late_callees)
        if (module_find_callee(module, *name))
            VEC_PUSH(&scratch, kept, module_find_callee(module, *name));
    if (kept.count)
        bridge_keep(module, kept.items, kept.count);
}

/* PTX declares a variable before its uses. Where LLVM 19 has to reorder for that, it goes by the
 * addresses of its objects, which differ from run to run. So we leave it nothing to reorder. */
static void place_after_dependencies(LLVMValueRef value, struct value_queue *seen) {
    bool is_variable = LLVMIsAGlobalVariable(value);
    if (!LLVMIsAConstant(value) || (LLVMIsAGlobalValue(value) && !is_variable) ||
        value_queue_has(seen, value))
        return;
    value_queue_add(seen, value);
    for (int i = 0; i < LLVMGetNumOperands(value); i++)
        place_after_dependencies(LLVMGetOperand(value, (unsigned)i), seen);
    if (is_variable)
        bridge_move_variable_to_end(value);
}

void linkage_finish(LLVMModuleRef module, bool is_nvptx) {
    AUTO_ARENA struct arena scratch = {0};
    struct value_list globals = module_globals(&scratch, module);
    VEC_EACH (global, globals) {
        if (!LLVMIsAGlobalObject(*global))
            continue;
        /* Below -O2 the pipeline leaves these, and the NVPTX back end would define them. */
        if (LLVMGetLinkage(*global) == LLVMAvailableExternallyLinkage)
            bridge_drop_definition(*global);
        /* lld ignores the comdats of the objects that its own LTO makes, but ours reach it as
         * ordinary objects. It would keep only one partition's copy of a local function. */
        LLVMComdatRef comdat = global_is_local(*global) ? LLVMGetComdat(*global) : NULL;
        if (comdat && LLVMGetComdatSelectionKind(comdat) == LLVMAnyComdatSelectionKind)
            LLVMSetComdat(*global, NULL);
    }
    struct value_queue seen = {.seen = {.arena = &scratch}};
    VEC_EACH (global, globals)
        if (is_nvptx)
            place_after_dependencies(*global, &seen);
}
