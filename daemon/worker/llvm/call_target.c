#include "daemon/worker/llvm/call_target.h"

#include "daemon/worker/llvm/values.h"

/* A unit knows all that stock does about such a table, so only the index can be in doubt. */
static bool is_known_table(LLVMValueRef object) {
    return LLVMIsAGlobalVariable(object) && LLVMIsGlobalConstant(object) && variable_size(object) &&
           variable_size(object) <= LARGEST_BORROWED_BYTES;
}

static void follow_load(struct value_queue *sources, LLVMValueRef load) {
    if (LLVMGetVolatile(load))
        return;
    LLVMValueRef address = LLVMGetOperand(load, 0), object = address;
    while (value_derives_address(object))
        object = LLVMGetOperand(object, 0);
    if (!is_known_table(object))
        value_queue_add(sources, object);
    else
        for (; address != object; address = LLVMGetOperand(address, 0))
            value_queue_add_operands(sources, address, 1, LLVMGetNumOperands(address));
}

struct search {
    struct value_queue sources;
    bool has_kernels;
};

/* On NVPTX the mark of a kernel differs between versions of LLVM. But in a unit with kernels, all
 * that they call is local. */
static bool starts_threads(const struct search *search, LLVMValueRef function) {
    return text_starts_with(LLVMGetTarget(LLVMGetGlobalParent(function)), "nvptx")
               ? search->has_kernels && !global_is_local(function)
               : function_is_amdgpu_kernel(function);
}

/* Stock sees all of a function's callers, and they may all pass the same constant. */
static bool parameter_is_in_doubt(struct search *search, LLVMValueRef parameter) {
    LLVMValueRef function = LLVMGetParamParent(parameter);
    if (starts_threads(search, function))
        return false;
    if (!global_is_local(function) || function_is_address_taken(function))
        return true;
    unsigned position = parameter_position(parameter);
    EACH_USE (use, function) {
        LLVMValueRef call = use_as_callee(use);
        if (!call || position >= LLVMGetNumArgOperands(call))
            continue;
        if (LLVMIsAConstant(LLVMGetOperand(call, position)))
            return true;
        value_queue_add(&search->sources, LLVMGetOperand(call, position));
    }
    return false;
}

static bool variable_is_in_doubt(LLVMValueRef variable, bool has_kernels) {
    /* LDS starts with no value, so only the kernel's own stores say what is in it. */
    if (variable_is_lds(variable))
        return !has_kernels;
    if (LLVMIsExternallyInitialized(variable))
        return false;
    return LLVMIsGlobalConstant(variable) || global_is_local(variable) ||
           LLVMGetVisibility(variable) == LLVMHiddenVisibility;
}

/* Returns false for a value that is in doubt only if its own sources are, and adds those. */
static bool source_is_in_doubt(struct search *search, LLVMValueRef value) {
    struct value_queue *sources = &search->sources;
    if (LLVMIsAGlobalValue(value))
        return !LLVMIsAGlobalVariable(value) || variable_is_in_doubt(value, search->has_kernels);
    if (LLVMIsAArgument(value))
        return parameter_is_in_doubt(search, value);
    /* Nothing looks into the frame of a function that is not optimised. */
    if (LLVMIsAAllocaInst(value))
        return !function_has_attribute(instruction_function(value), "optnone");
    if (LLVMIsALoadInst(value))
        follow_load(sources, value);
    else if (LLVMIsAIntrinsicInst(value))
        value_queue_add_operands(sources, value, 0, (int)LLVMGetNumArgOperands(value));
    else if (LLVMIsACallInst(value))
        return !LLVMIsAInlineAsm(LLVMGetCalledValue(value));
    else if (LLVMIsAUser(value))
        value_queue_add_operands(sources, value, 0,
                                 value_derives_address(value) ? 1 : LLVMGetNumOperands(value));
    return false;
}

bool call_target_may_hang_on(LLVMValueRef variable, bool is_pinned) {
    if (variable_is_lds(variable))
        return is_pinned || (LLVMIsDeclaration(variable) && variable_size(variable));
    return LLVMIsDeclaration(variable) && !is_known_table(variable) &&
           variable_is_in_doubt(variable, true);
}

bool call_target_is_in_doubt(LLVMValueRef call, bool has_kernels) {
    AUTO_ARENA struct arena scratch = {0};
    struct search search = {{.seen = {.arena = &scratch}}, has_kernels};
    value_queue_add(&search.sources, LLVMGetCalledValue(call));
    while (search.sources.count)
        if (source_is_in_doubt(&search, search.sources.items[--search.sources.count]))
            return true;
    return false;
}
