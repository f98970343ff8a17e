// Reads what an AMDGPU function's machine code uses.
#include "daemon/worker/llvm/bridge.h"

#include <llvm/CodeGen/MachineFrameInfo.h>
#include <llvm/CodeGen/MachineFunction.h>
#include <llvm/CodeGen/MachineOptimizationRemarkEmitter.h>
#include <llvm/CodeGen/TargetRegisterInfo.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/IR/Module.h>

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

} // namespace

void bridge_watch_machine_code(LLVMModuleRef module,
                               void (*note)(void *context, machine_function measured),
                               void *context) {
    auto watcher = std::make_unique<MachineCodeWatcher>();
    watcher->note = note;
    watcher->context = context;
    watcher->next = unwrap(module)->getContext().getDiagnosticHandler();
    unwrap(module)->getContext().setDiagnosticHandler(std::move(watcher), /*RespectFilters=*/false);
}
