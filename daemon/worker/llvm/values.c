#include "daemon/worker/llvm/values.h"

#include "lib/base/text.h"

#include <llvm-c/Core.h>
#include <llvm-c/Target.h>
#include <string.h>

enum { LDS_ADDRESS_SPACE = 3 };

const char *value_name(LLVMValueRef value) {
    size_t size;
    const char *name = LLVMGetValueName2(value, &size);
    return size ? name : "";
}

LLVMValueRef value_strip_casts(LLVMValueRef value) {
    while (LLVMIsAConstantExpr(value) && (LLVMGetConstOpcode(value) == LLVMAddrSpaceCast ||
                                          LLVMGetConstOpcode(value) == LLVMBitCast))
        value = LLVMGetOperand(value, 0);
    return value;
}

struct bytes value_identity(const LLVMValueRef *value) {
    return (struct bytes){(const uint8_t *)value, sizeof(LLVMValueRef)};
}

bool value_derives_address(LLVMValueRef value) {
    LLVMOpcode opcode = LLVMIsAInstruction(value)    ? LLVMGetInstructionOpcode(value)
                        : LLVMIsAConstantExpr(value) ? LLVMGetConstOpcode(value)
                                                     : LLVMRet;
    return opcode == LLVMGetElementPtr || opcode == LLVMAddrSpaceCast || opcode == LLVMBitCast;
}

void value_queue_add(struct value_queue *queue, LLVMValueRef value) {
    struct arena *arena = queue->seen.arena;
    if (map_add(&queue->seen, bytes_copy(arena, value_identity(&value))))
        VEC_PUSH(arena, *queue, value);
}

void value_queue_add_operands(struct value_queue *queue, LLVMValueRef user, int first, int end) {
    for (int i = first; i < end; i++)
        value_queue_add(queue, LLVMGetOperand(user, (unsigned)i));
}

unsigned parameter_position(LLVMValueRef parameter) {
    unsigned position = 0;
    while (LLVMGetParam(LLVMGetParamParent(parameter), position) != parameter)
        position++;
    return position;
}

unsigned attribute_kind(const char *name) {
    return LLVMGetEnumAttributeKindForName(name, strlen(name));
}

LLVMValueRef instruction_function(LLVMValueRef instruction) {
    return LLVMGetBasicBlockParent(LLVMGetInstructionParent(instruction));
}

LLVMValueRef use_as_callee(LLVMUseRef use) {
    LLVMValueRef user = LLVMGetUser(use);
    bool is_call = LLVMIsACallInst(user) || LLVMIsAInvokeInst(user);
    return is_call && use == LLVMGetOperandUse(user, (unsigned)LLVMGetNumOperands(user) - 1) ? user
                                                                                             : NULL;
}

bool function_has_attribute(LLVMValueRef function, const char *name) {
    return LLVMGetEnumAttributeAtIndex(function, FUNCTION_INDEX, attribute_kind(name));
}

bool function_is_of_openmp_runtime(LLVMValueRef function) {
    return text_starts_with(value_name(function), "__kmpc_");
}

bool function_is_amdgpu_kernel(LLVMValueRef function) {
    return LLVMGetFunctionCallConv(function) == LLVMAMDGPUKERNELCallConv;
}

/* Constants outlive their users, and the lists that only keep symbols alive are never emitted. */
static bool is_in_use(LLVMValueRef user) {
    if (LLVMIsAGlobalVariable(user))
        return strcmp(value_name(user), "llvm.used") != 0 &&
               strcmp(value_name(user), "llvm.compiler.used") != 0;
    if (!LLVMIsAConstant(user) || LLVMIsAGlobalValue(user))
        return true;
    for (LLVMUseRef use = LLVMGetFirstUse(user); use; use = LLVMGetNextUse(use))
        if (is_in_use(LLVMGetUser(use)))
            return true;
    return false;
}

bool function_is_address_taken(LLVMValueRef function) {
    for (LLVMUseRef use = LLVMGetFirstUse(function); use; use = LLVMGetNextUse(use))
        if (!use_as_callee(use) && is_in_use(LLVMGetUser(use)))
            return true;
    return false;
}

void function_erase_with_calls(LLVMValueRef function) {
    if (!function)
        return;
    while (LLVMGetFirstUse(function))
        LLVMInstructionEraseFromParent(LLVMGetUser(LLVMGetFirstUse(function)));
    LLVMDeleteFunction(function);
}

bool global_is_local(LLVMValueRef global) {
    return LLVMGetLinkage(global) == LLVMInternalLinkage ||
           LLVMGetLinkage(global) == LLVMPrivateLinkage;
}

bool variable_is_lds(LLVMValueRef variable) {
    return LLVMGetPointerAddressSpace(LLVMTypeOf(variable)) == LDS_ADDRESS_SPACE;
}

uint64_t variable_size(LLVMValueRef variable) {
    LLVMTypeRef type = LLVMGlobalGetValueType(variable);
    return LLVMTypeIsSized(type)
               ? LLVMABISizeOfType(LLVMGetModuleDataLayout(LLVMGetGlobalParent(variable)), type)
               : 0;
}

bool variable_is_varied(LLVMValueRef address) {
    for (LLVMUseRef use = LLVMGetFirstUse(address); use; use = LLVMGetNextUse(use)) {
        LLVMValueRef user = LLVMGetUser(use);
        if (LLVMIsAAtomicRMWInst(user) ||
            (value_derives_address(user) && variable_is_varied(user)) ||
            (LLVMIsAStoreInst(user) && LLVMGetOperand(user, 1) == address &&
             !LLVMIsAConstant(LLVMGetOperand(user, 0))))
            return true;
    }
    return false;
}
