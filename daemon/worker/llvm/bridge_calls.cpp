#include "daemon/worker/llvm/calls.hpp"

#include <llvm/CodeGen/MachineFrameInfo.h>
#include <llvm/CodeGen/MachineFunction.h>
#include <llvm/CodeGen/MachineOptimizationRemarkEmitter.h>
#include <llvm/CodeGen/TargetRegisterInfo.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

using namespace llvm;

namespace {

CallInst *addCall(IRBuilder<> &builder, GlobalValue &callee, const Function &like,
                  ArrayRef<Value *> arguments) {
    CallInst *call = builder.CreateCall(like.getFunctionType(), &callee, arguments);
    call->setCallingConv(like.getCallingConv());
    call->setAttributes(like.getAttributes().removeFnAttributes(builder.getContext()));
    return call;
}

// This agrees with what a summary calls a REFERENCE_CALL.
bool isCall(Use &use) {
    auto *call = dyn_cast<CallBase>(use.getUser());
    if (!call)
        return isa<GlobalAlias, Function>(use.getUser());
    Function *callee = call->getCalledFunction();
    return call->isCallee(&use) || (callee && callee->getName().starts_with("__kmpc_") &&
                                    use.getOperandNo() < callee->arg_size());
}

// Should the optimiser find that a pointer leads to the real function, it can go on to the copy.
void forwardTo(Function &real, GlobalValue &copy, const Function &body) {
    real.setLinkage(GlobalValue::AvailableExternallyLinkage);
    real.removeFnAttr(Attribute::OptimizeNone);
    real.removeFnAttr(Attribute::NoInline);
    real.addFnAttr(Attribute::AlwaysInline);
    IRBuilder<> builder(BasicBlock::Create(real.getContext(), "", &real));
    CallInst *call =
        addCall(builder, copy, body, SmallVector<Value *>(make_pointer_range(real.args())));
    if (call->getType()->isVoidTy())
        builder.CreateRetVoid();
    else
        builder.CreateRet(call);
}

// LLVM shows a function's machine code to no one, but it remarks on each as it prints it, and the
// remark leads there.
struct MachineCodeWatcher final : DiagnosticHandler {
    std::unique_ptr<DiagnosticHandler> next;
    const bridge_lto *request = nullptr;

    void measure(const MachineFunction &function) {
        const TargetRegisterInfo &target = *function.getSubtarget().getRegisterInfo();
        BitVector isNamed(target.getNumRegs());
        for (const MachineBasicBlock &block : function)
            for (const MachineInstr &instruction : block.instrs())
                for (const MachineOperand &operand : instruction.operands())
                    if (operand.isReg() && operand.getReg().isPhysical() &&
                        !instruction.isDebugInstr())
                        isNamed.set(operand.getReg().id());
        uint32_t registers[3] = {};
        const char *prefixes[] = {"VGPR", "AGPR", "SGPR"};
        for (unsigned tuple : isNamed.set_bits()) {
            for (MCPhysReg part : target.subregs_inclusive(tuple)) {
                for (unsigned kind = 0; kind < std::size(prefixes); kind++) {
                    // Such as VGPR7_LO16, or VGPR7_VGPR8, which has VGPR8 among its parts.
                    StringRef name = target.getName(part);
                    uint32_t number = 0;
                    if (name.consume_front(prefixes[kind]) && !name.consumeInteger(10, number))
                        registers[kind] = std::max(registers[kind], number + 1);
                }
            }
        }
        const MachineFrameInfo &frame = function.getFrameInfo();
        uint64_t padding = target.hasStackRealignment(function) ? frame.getMaxAlign().value() : 0;
        request->note_machine_code(request->context, wrap(&function.getFunction()), registers,
                                   static_cast<uint32_t>(frame.getStackSize() + padding));
    }

    bool handleDiagnostics(const DiagnosticInfo &diagnostic) override {
        auto *remark = dyn_cast<DiagnosticInfoOptimizationBase>(&diagnostic);
        auto *onMachineCode = dyn_cast<MachineOptimizationRemarkAnalysis>(&diagnostic);
        if (onMachineCode && onMachineCode->getRemarkName() == "InstructionCount")
            measure(*onMachineCode->getBlock()->getParent());
        return (remark && !remark->isEnabled()) || next->handleDiagnostics(diagnostic);
    }
};

} // namespace

Function *addFunction(Module &module, StringRef name, ArrayRef<Type *> parameters) {
    auto *type = FunctionType::get(Type::getVoidTy(module.getContext()), parameters, false);
    Function *function = Function::Create(type, GlobalValue::ExternalLinkage, name, module);
    BasicBlock::Create(module.getContext(), "", function);
    return function;
}

Function *addSecondCaller(Module &module) {
    SmallVector<Function *> callees;
    for (Function &function : module) {
        if (function.hasFnAttribute(secondCallerAttribute) && function.hasLocalLinkage())
            callees.push_back(&function);
        function.removeFnAttr(secondCallerAttribute);
    }
    if (callees.empty())
        return nullptr;
    Function *caller =
        addFunction(module, "offload-linkd.caller", PointerType::get(module.getContext(), 0));
    caller->setConvergent();
    // Otherwise its callees would count as recursive, and their kernels get dynamic stacks.
    caller->setDoesNotRecurse();
    IRBuilder<> builder(&caller->getEntryBlock());
    for (Function *callee : callees) {
        // Each is on a path of its own, since one that never returns would end the others.
        BasicBlock *calling = BasicBlock::Create(module.getContext(), "", caller);
        BasicBlock *after = BasicBlock::Create(module.getContext(), "", caller);
        builder.CreateCondBr(builder.CreateLoad(builder.getInt1Ty(), caller->getArg(0), true),
                             calling, after);
        builder.SetInsertPoint(calling);
        SmallVector<Value *> arguments;
        for (Type *type : callee->getFunctionType()->params())
            arguments.push_back(builder.CreateLoad(type, caller->getArg(0), true));
        CallInst *call = addCall(builder, *callee, *callee, arguments);
        call->setIsNoInline();
        if (!call->getType()->isVoidTy())
            builder.CreateStore(call, caller->getArg(0), true);
        builder.CreateBr(after);
        builder.SetInsertPoint(after);
    }
    builder.CreateRetVoid();
    return caller;
}

void separateCopies(Module &module, const bridge_pointers &pointers) {
    for (StringRef name : ArrayRef(pointers.copies, pointers.copy_count)) {
        GlobalValue *copy = module.getNamedValue(name);
        if (!copy || copy->isDeclaration())
            continue;
        auto &body = *cast<Function>(copy->getAliaseeObject());
        // LLVM may fit the copy to its callers, so a call that is added later by name must not get
        // it.
        copy->setName(name + ".copy");
        Function *real = Function::Create(body.getFunctionType(), GlobalValue::ExternalLinkage,
                                          copy->getAddressSpace(), name, &module);
        real->setCallingConv(body.getCallingConv());
        real->setAttributes(body.getAttributes());
        copy->replaceUsesWithIf(real, [](Use &use) { return !isCall(use); });
        if (!body.isVarArg() && !real->use_empty())
            forwardTo(*real, *copy, body);
    }
}

void addRegisterStandIn(Module &module, const uint32_t *registers) {
    std::string clobbers;
    for (unsigned kind = 0; kind < 3; kind++)
        if (registers[kind])
            clobbers += (clobbers.empty() ? "~{" : ",~{") +
                        ("vas"[kind] + std::to_string(registers[kind] - 1)) + "}";
    if (clobbers.empty())
        return;
    auto model = find_if(module, [](Function &function) { return !function.isDeclaration(); });
    Function *standIn = addFunction(module, REGISTER_STAND_IN, {});
    for (const char *name : {"target-cpu", "target-features"})
        if (model != module.end() && model->hasFnAttribute(name))
            standIn->addFnAttr(model->getFnAttribute(name));
    // With few threads it may use any register. Being naked, it takes no other to save that one in.
    standIn->addFnAttr(Attribute::Naked);
    standIn->addFnAttr("amdgpu-flat-work-group-size", "1,1");
    standIn->setDoesNotReturn();
    standIn->setDoesNotThrow();
    standIn->setLinkage(GlobalValue::InternalLinkage);
    IRBuilder<> builder(&standIn->getEntryBlock());
    builder.CreateCall(InlineAsm::get(standIn->getFunctionType(), "", clobbers, true));
    builder.CreateUnreachable();
    appendToCompilerUsed(module, standIn);
}

void watchMachineCode(Module &module, const bridge_lto &request) {
    auto watcher = std::make_unique<MachineCodeWatcher>();
    watcher->request = &request;
    watcher->next = module.getContext().getDiagnosticHandler();
    module.getContext().setDiagnosticHandler(std::move(watcher), /*RespectFilters=*/false);
}
