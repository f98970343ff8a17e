#include "daemon/worker/llvm/stand_ins.h"

#include "daemon/worker/llvm/values.h"

#include <string.h>

static LLVMValueRef add_call(LLVMBuilderRef builder, LLVMValueRef callee, LLVMValueRef model,
                             struct value_list arguments) {
    LLVMValueRef call = LLVMBuildCall2(builder, LLVMGlobalGetValueType(model), callee,
                                       arguments.items, (unsigned)arguments.count, "");
    bridge_copy_attributes(call, model);
    return call;
}

static bool is_void(LLVMValueRef value) {
    return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMVoidTypeKind;
}

/* The optimiser can learn nothing about such a value. */
static LLVMValueRef load_unknown(LLVMBuilderRef builder, LLVMTypeRef type, LLVMValueRef address) {
    LLVMValueRef load = LLVMBuildLoad2(builder, type, address, "");
    LLVMSetVolatile(load, true);
    return load;
}

/* Each call is on a path of its own, since one that never returns would end the others. */
static void call_on_own_path(struct arena *arena, LLVMBuilderRef builder, LLVMValueRef caller,
                             LLVMValueRef callee) {
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(caller));
    LLVMValueRef memory = LLVMGetParam(caller, 0);
    LLVMBasicBlockRef calling = LLVMAppendBasicBlockInContext(context, caller, "");
    LLVMBasicBlockRef after = LLVMAppendBasicBlockInContext(context, caller, "");
    LLVMBuildCondBr(builder, load_unknown(builder, LLVMInt1TypeInContext(context), memory), calling,
                    after);
    LLVMPositionBuilderAtEnd(builder, calling);
    struct value_list arguments = {0};
    for (LLVMValueRef at = LLVMGetFirstParam(callee); at; at = LLVMGetNextParam(at))
        VEC_PUSH(arena, arguments, load_unknown(builder, LLVMTypeOf(at), memory));
    LLVMValueRef call = add_call(builder, callee, callee, arguments);
    LLVMAddCallSiteAttribute(call, FUNCTION_INDEX,
                             LLVMCreateEnumAttribute(context, attribute_kind("noinline"), 0));
    if (!is_void(call))
        LLVMSetVolatile(LLVMBuildStore(builder, call, memory), true);
    LLVMBuildBr(builder, after);
    LLVMPositionBuilderAtEnd(builder, after);
}

void stand_ins_add_second_caller(LLVMModuleRef module) {
    AUTO_ARENA struct arena scratch = {0};
    struct value_list callees = {0};
    EACH_FUNCTION (at, module) {
        if (function_attribute_text(&scratch, at, SECOND_CALLER_ATTRIBUTE) && global_is_local(at))
            VEC_PUSH(&scratch, callees, at);
        function_remove_attribute(at, SECOND_CALLER_ATTRIBUTE);
    }
    if (!callees.count)
        return;
    LLVMContextRef context = LLVMGetModuleContext(module);
    AUTO_BUILDER(builder, module);
    LLVMValueRef caller =
        module_add_function(module, builder, SECOND_CALLER, LLVMPointerTypeInContext(context, 0));
    function_add_attribute(caller, "convergent");
    /* Otherwise its callees would count as recursive, and their kernels get dynamic stacks. */
    function_add_attribute(caller, "norecurse");
    VEC_EACH (callee, callees)
        call_on_own_path(&scratch, builder, caller, *callee);
    LLVMBuildRetVoid(builder);
}

/* This agrees with what a summary calls a REFERENCE_CALL. */
static bool is_call(LLVMUseRef use) {
    LLVMValueRef user = LLVMGetUser(use);
    if (!LLVMIsACallInst(user) && !LLVMIsAInvokeInst(user))
        return LLVMIsAGlobalAlias(user) || LLVMIsAFunction(user);
    LLVMValueRef callee = LLVMIsAFunction(LLVMGetCalledValue(user));
    for (unsigned i = 0; callee && function_is_of_openmp_runtime(callee) &&
                         i < LLVMCountParams(callee) && i < LLVMGetNumArgOperands(user);
         i++)
        if (use == LLVMGetOperandUse(user, i))
            return true;
    return use_as_callee(use);
}

/* Should the optimiser find that a pointer leads to the real function, it can go on to the copy. */
static void forward_to_copy(struct arena *arena, LLVMValueRef real, LLVMValueRef copy,
                            LLVMValueRef body) {
    LLVMSetLinkage(real, LLVMAvailableExternallyLinkage);
    function_remove_attribute(real, "optnone");
    function_remove_attribute(real, "noinline");
    function_add_attribute(real, "alwaysinline");
    LLVMModuleRef module = LLVMGetGlobalParent(real);
    AUTO_BUILDER(builder, module);
    LLVMPositionBuilderAtEnd(builder,
                             LLVMAppendBasicBlockInContext(LLVMGetModuleContext(module), real, ""));
    struct value_list arguments = {0};
    for (LLVMValueRef at = LLVMGetFirstParam(real); at; at = LLVMGetNextParam(at))
        VEC_PUSH(arena, arguments, at);
    LLVMValueRef call = add_call(builder, copy, body, arguments);
    if (is_void(call))
        LLVMBuildRetVoid(builder);
    else
        LLVMBuildRet(builder, call);
}

void stand_ins_separate_copies(LLVMModuleRef module, struct words names) {
    AUTO_ARENA struct arena scratch = {0};
    VEC_EACH (name, names) {
        LLVMValueRef copy = module_find_callee(module, *name);
        if (!copy || LLVMIsDeclaration(copy))
            continue;
        /* LLVM may fit the copy to its callers, so a call that is added by name must not get it. */
        const char *copy_name = text_format(&scratch, "%s.copy", *name);
        LLVMSetValueName2(copy, copy_name, strlen(copy_name));
        LLVMValueRef body = value_strip_aliases(copy);
        LLVMValueRef real = LLVMAddFunction(module, *name, LLVMGlobalGetValueType(body));
        bridge_copy_attributes(real, body);
        bridge_replace_uses(copy, real, is_call);
        if (!LLVMIsFunctionVarArg(LLVMGlobalGetValueType(body)) && LLVMGetFirstUse(real))
            forward_to_copy(&scratch, real, copy, body);
    }
}

LLVMValueRef stand_ins_add_kernel(LLVMValueRef callee) {
    static const char *const of_target[] = {"target-cpu", "target-features"};
    AUTO_ARENA struct arena scratch = {0};
    LLVMModuleRef module = LLVMGetGlobalParent(callee);
    AUTO_BUILDER(builder, module);
    LLVMValueRef kernel =
        module_add_function(module, builder, "offload-linkd.kernel",
                            LLVMPointerTypeInContext(LLVMGetModuleContext(module), 0));
    LLVMSetFunctionCallConv(kernel, LLVMAMDGPUKERNELCallConv);
    for (size_t i = 0; i < COUNT_OF(of_target); i++) {
        const char *value = function_attribute_text(&scratch, callee, of_target[i]);
        if (value)
            LLVMAddTargetDependentFunctionAttr(kernel, of_target[i], value);
    }
    call_on_own_path(&scratch, builder, kernel, callee);
    LLVMBuildRetVoid(builder);
    return kernel;
}
