// Steps into AMDGPU's code generation, which has no hooks of its own.
#include "daemon/worker/llvm/bridge.h"

#include <llvm/CodeGen/MachineFrameInfo.h>
#include <llvm/CodeGen/MachineFunction.h>
#include <llvm/CodeGen/MachineOptimizationRemarkEmitter.h>
#include <llvm/CodeGen/TargetRegisterInfo.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/OptBisect.h>

using namespace llvm;

namespace {

// LLVM shows a function's machine code to no one, but it remarks on each as it prints it, and the
// remark leads there. If a fork makes no such remark, the unit fails, and the program stays whole.
struct MachineCodeWatcher final : DiagnosticHandler {
    std::unique_ptr<DiagnosticHandler> next;
    void (*note)(void *context, machine_function measured) = nullptr;
    void *context = nullptr;

    void measure(const MachineFunction &function) {
        const TargetRegisterInfo &target = *function.getSubtarget().getRegisterInfo();
        BitVector isNamed(target.getNumRegs());
        for (const MachineBasicBlock &block : function)
            for (const MachineInstr &instruction : block.instrs())
                for (const MachineOperand &operand : instruction.operands())
                    if (operand.isReg() && operand.getReg().isPhysical() &&
                        !instruction.isDebugInstr())
                        isNamed.set(operand.getReg().id());
        machine_function measured = {wrap(&function.getFunction()), {}, 0, false};
        const char *prefixes[] = {"VGPR", "AGPR", "SGPR"};
        for (unsigned tuple : isNamed.set_bits()) {
            for (MCPhysReg part : target.subregs_inclusive(tuple)) {
                for (unsigned kind = 0; kind < std::size(prefixes); kind++) {
                    // Such as VGPR7_LO16, or VGPR7_VGPR8, which has VGPR8 among its parts.
                    StringRef name = target.getName(part);
                    uint32_t number = 0;
                    if (name.consume_front(prefixes[kind]) && !name.consumeInteger(10, number))
                        measured.registers[kind] = std::max(measured.registers[kind], number + 1);
                }
            }
        }
        const MachineFrameInfo &frame = function.getFrameInfo();
        uint64_t padding = target.hasStackRealignment(function) ? frame.getMaxAlign().value() : 0;
        measured.frame_bytes = static_cast<uint32_t>(frame.getStackSize() + padding);
        measured.has_dynamic_frame = frame.hasVarSizedObjects();
        note(context, measured);
    }

    bool handleDiagnostics(const DiagnosticInfo &diagnostic) override {
        auto *remark = dyn_cast<DiagnosticInfoOptimizationBase>(&diagnostic);
        auto *onMachineCode = dyn_cast<MachineOptimizationRemarkAnalysis>(&diagnostic);
        if (onMachineCode && onMachineCode->getRemarkName() == "InstructionCount")
            measure(*onMachineCode->getBlock()->getParent());
        return (remark && !remark->isEnabled()) || next->handleDiagnostics(diagnostic);
    }
};

#if LLVM_VERSION_MAJOR < 20
// A pass asks its context's gate before each function, which it calls "function (NAME)".
struct PassSkipper final : OptPassGate {
    Module *module = nullptr;
    const char *pass = nullptr;
    bool (*skips)(LLVMValueRef function) = nullptr;

    bool isEnabled() const override {
        return true;
    }

    bool shouldRunPass(StringRef name, StringRef subject) override {
        if (name != pass || !subject.consume_front("function (") || !subject.consume_back(")"))
            return true;
        Function *function = module->getFunction(subject);
        return function && !skips(wrap(function));
    }
};
#endif

} // namespace

#if LLVM_VERSION_MAJOR < 20
void bridge_skip_machine_pass(LLVMModuleRef module, const char *pass,
                              bool (*skips)(LLVMValueRef function)) {
    static PassSkipper skipper;
    skipper.module = unwrap(module);
    skipper.pass = pass;
    skipper.skips = skips;
    unwrap(module)->getContext().setOptPassGate(skipper);
}
#endif

void bridge_watch_machine_code(LLVMModuleRef module,
                               void (*note)(void *context, machine_function measured),
                               void *context) {
    auto watcher = std::make_unique<MachineCodeWatcher>();
    watcher->note = note;
    watcher->context = context;
    watcher->next = unwrap(module)->getContext().getDiagnosticHandler();
    unwrap(module)->getContext().setDiagnosticHandler(std::move(watcher), /*RespectFilters=*/false);
}
