#include "daemon/worker/llvm/private_memory.h"

#include "daemon/worker/llvm/values.h"

static bool is_local(LLVMValueRef value) {
    return LLVMIsAAllocaInst(value) ||
           (LLVMIsAArgument(value) &&
            LLVMGetEnumAttributeAtIndex(LLVMGetParamParent(value), parameter_position(value) + 1,
                                        attribute_kind("byval")));
}

static bool chooses_address(LLVMValueRef value) {
    return LLVMIsAPHINode(value) || LLVMIsASelectInst(value);
}

/* Returns false for a use that only accesses the local, or whose result it has added. */
static bool use_escapes(struct value_queue *addresses, LLVMValueRef address, LLVMValueRef user) {
    if (value_derives_address(user) || chooses_address(user)) {
        value_queue_add(addresses, user);
        return false;
    }
    if (LLVMIsAStoreInst(user))
        return LLVMGetOperand(user, 0) == address;
    if (!LLVMIsACallInst(user))
        return !LLVMIsALoadInst(user) && !LLVMIsAICmpInst(user);
    LLVMValueRef callee = LLVMIsAFunction(LLVMGetCalledValue(user));
    if (!callee)
        return true;
    if (LLVMIsDeclaration(callee) || function_is_of_openmp_runtime(callee))
        return false;
    for (unsigned i = 0; i < LLVMGetNumArgOperands(user) && i < LLVMCountParams(callee); i++)
        if (LLVMGetOperand(user, i) == address)
            value_queue_add(addresses, LLVMGetParam(callee, i));
    return false;
}

bool private_memory_escapes_from(LLVMValueRef function) {
    AUTO_ARENA struct arena scratch = {0};
    struct value_queue addresses = {.seen = {.arena = &scratch}};
    for (LLVMValueRef at = LLVMGetFirstParam(function); at; at = LLVMGetNextParam(at))
        if (is_local(at))
            value_queue_add(&addresses, at);
    EACH_INSTRUCTION (at, function)
        if (is_local(at))
            value_queue_add(&addresses, at);
    while (addresses.count) {
        LLVMValueRef address = addresses.items[--addresses.count];
        EACH_USE (use, address)
            if (use_escapes(&addresses, address, LLVMGetUser(use)))
                return true;
    }
    return false;
}

static void add_arguments(struct value_queue *sources, LLVMValueRef parameter) {
    unsigned position = parameter_position(parameter);
    EACH_USE (use, LLVMGetParamParent(parameter))
        if (use_as_callee(use) && position < LLVMGetNumArgOperands(LLVMGetUser(use)))
            value_queue_add(sources, LLVMGetOperand(LLVMGetUser(use), position));
}

bool private_memory_may_be_at(LLVMValueRef address, bool has_escaped) {
    AUTO_ARENA struct arena scratch = {0};
    struct value_queue sources = {.seen = {.arena = &scratch}};
    value_queue_add(&sources, address);
    while (sources.count) {
        LLVMValueRef value = sources.items[--sources.count];
        if (is_local(value))
            return true;
        if (value_derives_address(value))
            value_queue_add_operands(&sources, value, 0, 1);
        else if (chooses_address(value))
            value_queue_add_operands(&sources, value, LLVMIsASelectInst(value) ? 1 : 0,
                                     LLVMGetNumOperands(value));
        else if (LLVMIsAArgument(value))
            add_arguments(&sources, value);
        else if (LLVMIsAInstruction(value) && has_escaped)
            return true;
    }
    return false;
}
