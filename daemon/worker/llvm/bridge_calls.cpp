#include "daemon/worker/llvm/calls.hpp"

#include <llvm/CodeGen/MachineFunction.h>
#include <llvm/CodeGen/MachineOptimizationRemarkEmitter.h>
#include <llvm/CodeGen/TargetRegisterInfo.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

using namespace llvm;

namespace {

constexpr unsigned ldsAddressSpace = 3;
constexpr char guardName[] = "offload-linkd.guard";
constexpr char ldsSizeAttribute[] = "amdgpu-lds-size";

Function *addFunction(Module &module, StringRef name, ArrayRef<Type *> parameters) {
    auto *type = FunctionType::get(Type::getVoidTy(module.getContext()), parameters, false);
    Function *function = Function::Create(type, GlobalValue::ExternalLinkage, name, module);
    BasicBlock::Create(module.getContext(), "", function);
    return function;
}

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

void setAddress(GlobalVariable &variable, uint64_t address) {
    Type *type = Type::getInt32Ty(variable.getContext());
    variable.setMetadata(
        LLVMContext::MD_absolute_symbol,
        MDNode::get(variable.getContext(),
                    {ConstantAsMetadata::get(ConstantInt::get(type, address)),
                     ConstantAsMetadata::get(ConstantInt::get(type, address + 1))}));
}

bool callsIndirectly(Function &function) {
    return any_of(instructions(function), [](Instruction &instruction) {
        auto *call = dyn_cast<CallBase>(&instruction);
        return call && call->isIndirectCall();
    });
}

bool isKernel(const Function &function) {
    return function.getCallingConv() == CallingConv::AMDGPU_KERNEL && !function.isDeclaration();
}

// Returns those values, and all that can come to one of them.
SmallPtrSet<Value *, 32> findUsers(SmallVector<Value *> pending) {
    SmallPtrSet<Value *, 32> found;
    while (!pending.empty()) {
        Value *used = pending.pop_back_val();
        if (!found.insert(used).second)
            continue;
        for (User *user : used->users()) {
            auto *instruction = dyn_cast<Instruction>(user);
            // To store another unit's function's address is not to call it.
            if (!isa<Function>(used) || isa<CallBase, GlobalAlias>(user))
                pending.push_back(instruction ? instruction->getFunction() : user);
        }
    }
    return found;
}

// Those that can come to a call that LLVM cannot follow, or to a pinned variable.
SmallPtrSet<Value *, 32> findUsersOfPinned(Module &module) {
    SmallVector<Value *> starts;
    for (GlobalVariable &variable : module.globals())
        if (variable.getSection() == guardName)
            starts.push_back(&variable);
    for (Function &function : module)
        if ((function.isDeclaration() && !function.isIntrinsic()) || callsIndirectly(function))
            starts.push_back(&function);
    return findUsers(std::move(starts));
}

// LLVM has laid out each kernel's own LDS from address 0.
void makeRoomAtStart(Module &module, uint64_t bytes) {
    SmallPtrSet<Value *, 32> needsRoom = findUsersOfPinned(module);
    if (none_of(module,
                [&](Function &each) { return isKernel(each) && needsRoom.contains(&each); }))
        return;
    SmallVector<GlobalVariable *> placed;
    for (GlobalVariable &variable : module.globals()) {
        if (variable.getAddressSpace() == ldsAddressSpace && variable.isAbsoluteSymbolRef()) {
            placed.push_back(&variable);
            // LLVM 19 goes on to raise the alignment, as far as 16, to suit the size.
            uint64_t size = module.getDataLayout().getTypeAllocSize(variable.getValueType());
            Align raised(std::min<uint64_t>(PowerOf2Ceil(std::max<uint64_t>(size, 1)), 16));
            bytes = alignTo(bytes, std::max(variable.getAlign().valueOrOne(), raised));
        }
    }
    // A named barrier's address only encodes its number.
    constexpr uint64_t firstBarrier = 0x802000;
    for (GlobalVariable *variable : placed) {
        // It holds a range, from the address to the next.
        MDNode *range = variable->getMetadata(LLVMContext::MD_absolute_symbol);
        uint64_t address = mdconst::extract<ConstantInt>(range->getOperand(0))->getZExtValue();
        if (address < firstBarrier)
            setAddress(*variable, address + bytes);
    }
    for (Function &kernel : module) {
        // Kernels may share their own variables, so all that have any move together.
        if (!isKernel(kernel) ||
            !(needsRoom.contains(&kernel) || kernel.hasFnAttribute(ldsSizeAttribute)))
            continue;
        // It is a size, or the least and the most.
        auto [least, most] = kernel.getFnAttribute(ldsSizeAttribute).getValueAsString().split(',');
        uint64_t size = 0;
        least.getAsInteger(10, size);
        std::string sum = std::to_string(size + bytes);
        kernel.addFnAttr(ldsSizeAttribute, most.empty() ? sum : (Twine(sum) + "," + sum).str());
    }
}

// LLVM shows a function's machine code to no one, but it remarks on each as it prints it, and the
// remark leads there.
struct RegisterCounter final : DiagnosticHandler {
    std::unique_ptr<DiagnosticHandler> next;
    uint32_t *registers = nullptr;
    SmallPtrSet<const Function *, 32> counted;

    void count(const MachineFunction &function) {
        const TargetRegisterInfo &target = *function.getSubtarget().getRegisterInfo();
        BitVector isNamed(target.getNumRegs());
        for (const MachineBasicBlock &block : function)
            for (const MachineInstr &instruction : block.instrs())
                for (const MachineOperand &operand : instruction.operands())
                    if (operand.isReg() && operand.getReg().isPhysical() &&
                        !instruction.isDebugInstr())
                        isNamed.set(operand.getReg().id());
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
        counted.insert(&function.getFunction());
    }

    bool handleDiagnostics(const DiagnosticInfo &diagnostic) override {
        auto *remark = dyn_cast<DiagnosticInfoOptimizationBase>(&diagnostic);
        auto *onMachineCode = dyn_cast<MachineOptimizationRemarkAnalysis>(&diagnostic);
        if (onMachineCode && onMachineCode->getRemarkName() == "InstructionCount")
            count(*onMachineCode->getBlock()->getParent());
        return (remark && !remark->isEnabled()) || next->handleDiagnostics(diagnostic);
    }
};

} // namespace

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

// Each stays internal, so that LLVM knows which pointers cannot lead to it. A function that anyone
// could call reads and writes all of it, so that nothing is concluded from the accesses in this
// unit.
void guardPinnedVariables(Module &module, const bridge_pointers &pointers) {
    if (!pointers.pinned_count)
        return;
    Function *guard = addFunction(module, guardName, Type::getInt32Ty(module.getContext()));
    IRBuilder<> builder(&guard->getEntryBlock());
    for (const bridge_pinned &pinned : ArrayRef(pointers.pinned, pointers.pinned_count)) {
        GlobalVariable *variable = module.getNamedGlobal(pinned.name);
        if (!variable)
            report_fatal_error(Twine("a unit lacks the LDS variable ") + pinned.name, false);
        // LLVM raises the alignment of any variable that is not in a section.
        variable->setAlignment(Align(pinned.alignment));
        variable->setSection(guardName);
        Value *byte = builder.CreateGEP(builder.getInt8Ty(), variable, guard->getArg(0));
        builder.CreateStore(builder.CreateLoad(builder.getInt8Ty(), byte, true), byte, true);
        if (pinned.escapes)
            builder.CreateStore(variable, byte, true);
    }
    builder.CreateRetVoid();
}

void layOutLds(Module &module, const bridge_pointers &pointers, function_ref<void()> lower) {
    if (Function *guard = module.getFunction(guardName))
        guard->eraseFromParent();
    ArrayRef all(pointers.pinned, pointers.pinned_count);
    // LLVM's pass leaves constants alone.
    for (const bridge_pinned &pinned : all)
        module.getNamedGlobal(pinned.name)->setConstant(true);
    lower();
    if (pointers.pinned_bytes)
        makeRoomAtStart(module, pointers.pinned_bytes);
    for (const bridge_pinned &pinned : all) {
        GlobalVariable *variable = module.getNamedGlobal(pinned.name);
        variable->setConstant(false);
        variable->setSection("");
        variable->eraseMetadata(LLVMContext::MD_dbg); // it would name a symbol, and LDS has none
        setAddress(*variable, pinned.address);
    }
}

SmallVector<Function *> findKernelsThatCallIndirectly(Module &module) {
    SmallVector<Value *> starts;
    for (Function &function : module)
        if (callsIndirectly(function))
            starts.push_back(&function);
    SmallPtrSet<Value *, 32> users = findUsers(std::move(starts));
    SmallVector<Function *> kernels;
    for (Function &function : module)
        if (isKernel(function) && users.contains(&function))
            kernels.push_back(&function);
    return kernels;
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
    Function *standIn = addFunction(module, "offload-linkd.registers", {});
    for (const char *name : {"target-cpu", "target-features"})
        if (model != module.end() && model->hasFnAttribute(name))
            standIn->addFnAttr(model->getFnAttribute(name));
    // With few threads it may use any register, and as it never returns it saves none.
    standIn->addFnAttr("amdgpu-flat-work-group-size", "1,1");
    standIn->setDoesNotReturn();
    standIn->setDoesNotThrow();
    standIn->setLinkage(GlobalValue::InternalLinkage);
    IRBuilder<> builder(&standIn->getEntryBlock());
    builder.CreateCall(InlineAsm::get(standIn->getFunctionType(), "", clobbers, true));
    builder.CreateUnreachable();
    appendToCompilerUsed(module, standIn);
}

std::function<bool()> measureRegisters(Module &module, uint32_t *registers) {
    auto owned = std::make_unique<RegisterCounter>();
    RegisterCounter *counter = owned.get();
    counter->registers = registers;
    counter->next = module.getContext().getDiagnosticHandler();
    module.getContext().setDiagnosticHandler(std::move(owned), /*RespectFilters=*/false);
    return [counter, &module] {
        return all_of(module, [counter](Function &function) {
            return function.isDeclarationForLinker() || counter->counted.contains(&function);
        });
    };
}
