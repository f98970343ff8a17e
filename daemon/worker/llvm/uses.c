#include "daemon/worker/llvm/uses.h"

#include "daemon/worker/llvm/values.h"

enum { MAX_DERIVATIONS = 12, MAX_CHOICES = 2, UNKNOWN_USE = SYMBOL_WRITTEN | SYMBOL_ESCAPES };

static uint32_t use_by_call(LLVMValueRef call, LLVMUseRef use) {
    /* They read the text in their fixed parameters while they run, and keep no pointer to it. A
     * variable argument may be for %p, which shows the address itself. */
    static const char *const printers[] = {"printf",
                                           "vprintf",
                                           "puts",
                                           "__assert_fail",
                                           "__assertfail",
                                           "__llvm_omp_vprintf",
                                           "__ockl_fprintf_append_string_n",
                                           "__ockl_printf_append_string_n",
                                           NULL};
    LLVMValueRef callee = LLVMGetCalledValue(call);
    const char *name = LLVMIsAFunction(callee) ? value_name(callee) : "";
    if ((text_starts_with(name, "llvm.memcpy.") || text_starts_with(name, "llvm.memmove.")) &&
        use == LLVMGetOperandUse(call, 1))
        return 0;
    for (unsigned i = 0; text_is_one_of(name, printers) && i < LLVMCountParams(callee) &&
                         i < LLVMGetNumArgOperands(call);
         i++)
        if (use == LLVMGetOperandUse(call, i))
            return SYMBOL_WRITTEN;
    if (bridge_call_captures(call, use))
        return UNKNOWN_USE;
    return text_starts_with(name, "llvm.") ? SYMBOL_WRITTEN : SYMBOL_WRITTEN | SYMBOL_LENT;
}

static uint32_t uses_of_pointer(LLVMValueRef pointer, int derivations, int choices);

static uint32_t classify(LLVMUseRef use, int derivations, int choices) {
    LLVMValueRef user = LLVMGetUser(use);
    if (!LLVMIsAConstantExpr(user) && !LLVMIsAInstruction(user))
        return UNKNOWN_USE; /* an initialiser */
    switch (LLVMIsAInstruction(user) ? LLVMGetInstructionOpcode(user) : LLVMGetConstOpcode(user)) {
    case LLVMLoad:
        return LLVMGetVolatile(user) ? SYMBOL_WRITTEN : 0;
    case LLVMICmp:
        return 0; /* the other side could be another unit's copy only by escaping from there */
    case LLVMStore:
        return use == LLVMGetOperandUse(user, 1) ? SYMBOL_WRITTEN : UNKNOWN_USE;
    case LLVMAtomicRMW:
    case LLVMAtomicCmpXchg:
        return use == LLVMGetOperandUse(user, 0) ? SYMBOL_WRITTEN : UNKNOWN_USE;
    case LLVMGetElementPtr:
    case LLVMAddrSpaceCast:
    case LLVMBitCast:
        return uses_of_pointer(user, derivations + 1, choices);
    case LLVMSelect:
        return uses_of_pointer(user, derivations + 1, choices + 1);
    case LLVMCall:
    case LLVMInvoke:
        return use_by_call(user, use);
    default:
        return UNKNOWN_USE;
    }
}

static uint32_t uses_of_pointer(LLVMValueRef pointer, int derivations, int choices) {
    if (derivations > MAX_DERIVATIONS || choices > MAX_CHOICES)
        return UNKNOWN_USE;
    uint32_t found = 0;
    for (LLVMUseRef use = LLVMGetFirstUse(pointer); use && (found & UNKNOWN_USE) != UNKNOWN_USE;
         use = LLVMGetNextUse(use))
        found |= classify(use, derivations, choices);
    return found;
}

uint32_t uses_of_variable(LLVMValueRef variable) {
    return uses_of_pointer(variable, 0, 0);
}
