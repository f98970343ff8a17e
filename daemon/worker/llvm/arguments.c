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

/* Returns false for an instruction whose result is known only when it runs. Another file's function
 * may be inlined, and its constant may be read. */
static bool add_sources(struct value_queue *sources, LLVMValueRef value) {
    if (LLVMIsALoadInst(value)) {
        LLVMValueRef variable = LLVMIsAGlobalVariable(object_of(LLVMGetOperand(value, 0)));
        if (!variable || LLVMGetVolatile(value) || variable_is_lds(variable) ||
            LLVMIsExternallyInitialized(variable) ||
            !(LLVMIsDeclaration(variable) || LLVMIsGlobalConstant(variable)))
            return false;
    } else if (LLVMIsACallInst(value)) {
        LLVMValueRef callee = LLVMIsAFunction(LLVMGetCalledValue(value));
        if (!callee || !LLVMIsDeclaration(callee) ||
            text_starts_with(value_name(callee), "llvm.amdgcn.") ||
            text_starts_with(value_name(callee), "llvm.nvvm."))
            return false;
    } else if (!LLVMIsAInstruction(value) || LLVMIsAPHINode(value) || LLVMIsAAllocaInst(value) ||
               LLVMIsAAtomicRMWInst(value) || LLVMIsAAtomicCmpXchgInst(value)) {
        return false;
    }
    value_queue_add_operands(sources, value, 0, LLVMGetNumOperands(value));
    return true;
}

static struct argument describe_computed(LLVMValueRef number) {
    enum { MOST_SOURCES = 32 };
    AUTO_ARENA struct arena scratch = {0};
    struct value_queue sources = {.seen = {.arena = &scratch}};
    uint32_t parameter = 0;
    value_queue_add(&sources, number);
    for (size_t i = 0; i < sources.count; i++) {
        LLVMValueRef value = sources.items[i];
        if (LLVMIsAArgument(value) && !parameter && !is_generic_pointer(value))
            parameter = parameter_position(value) + 1;
        else if (i > MOST_SOURCES || (!LLVMIsAConstant(value) && !add_sources(&sources, value)))
            return (struct argument){0};
    }
    return (struct argument){
        .may_fold = !parameter, .parameter = parameter, .is_offset = parameter};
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
    if (LLVMIsAInstruction(value) && kind != LLVMPointerTypeKind)
        return describe_computed(value);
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
