#include "daemon/worker/llvm/arguments.h"

#include "daemon/worker/llvm/values.h"

/* A parameter that is passed by value is the address of the function's own copy. */
static uint32_t number_of_parameter(LLVMValueRef parameter) {
    unsigned position = parameter_position(parameter);
    return parameter_is_copy(LLVMGetParamParent(parameter), position) ? 0 : position + 1;
}

static LLVMValueRef object_of(LLVMValueRef pointer) {
    while (value_derives_address(pointer))
        pointer = LLVMGetOperand(pointer, 0);
    return pointer;
}

static bool is_generic_pointer(LLVMValueRef value) {
    return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMPointerTypeKind &&
           !LLVMGetPointerAddressSpace(LLVMTypeOf(value));
}

static struct argument describe(LLVMValueRef value) {
    LLVMTypeRef type = LLVMTypeOf(value);
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    if (LLVMIsAConstantFP(value) && (kind == LLVMFloatTypeKind || kind == LLVMDoubleTypeKind))
        value = LLVMConstBitCast(value, LLVMIntTypeInContext(LLVMGetTypeContext(type),
                                                             kind == LLVMFloatTypeKind ? 32 : 64));
    if (LLVMIsAConstantInt(value) && LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMIntegerTypeKind &&
        LLVMGetIntTypeWidth(LLVMTypeOf(value)) <= 64)
        return (struct argument){true, LLVMConstIntGetZExtValue(value)};
    if (LLVMIsAConstantPointerNull(value))
        return (struct argument){true};
    LLVMValueRef object = is_generic_pointer(value) ? object_of(value) : value;
    if (LLVMIsAArgument(object) && LLVMTypeOf(object) == type)
        return (struct argument){.parameter = number_of_parameter(object),
                                 .is_offset = object != value};
    return (struct argument){.is_in_block_memory = is_generic_pointer(value) &&
                                                   LLVMIsAGlobalVariable(object) &&
                                                   variable_is_lds(object)};
}

struct arguments arguments_of_call(struct arena *arena, LLVMValueRef call, LLVMValueRef callee) {
    struct arguments arguments = {0};
    if (LLVMGetCalledFunctionType(call) != LLVMGlobalGetValueType(callee) ||
        function_has_attribute(instruction_function(call), "optnone"))
        return arguments;
    for (unsigned i = 0; i < LLVMCountParams(callee); i++) {
        LLVMValueRef value = LLVMGetOperand(call, i);
        arguments.has_function |= LLVMIsAFunction(value_strip_aliases(value)) != NULL;
        arguments.has_local |= is_generic_pointer(value) && LLVMIsAAllocaInst(object_of(value));
        if (i < MOST_KNOWN_ARGUMENTS)
            VEC_PUSH(arena, arguments,
                     parameter_is_copy(callee, i) ? (struct argument){0} : describe(value));
    }
    return arguments;
}
