#include "daemon/worker/llvm/pipeline.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/StandardInstrumentations.h>
#include <llvm/Target/TargetMachine.h>

using namespace llvm;

namespace {

struct Analyses {
    explicit Analyses(PassBuilder &builder) {
        builder.registerModuleAnalyses(modules);
        builder.registerCGSCCAnalyses(cycles);
        builder.registerFunctionAnalyses(functions);
        builder.registerLoopAnalyses(loops);
        builder.crossRegisterProxies(loops, functions, cycles, modules);
    }
    LoopAnalysisManager loops;
    FunctionAnalysisManager functions;
    CGSCCAnalysisManager cycles;
    ModuleAnalysisManager modules;
};

MemoryEffects widened(MemoryEffects effects) {
    return effects | MemoryEffects(IRMemLocation::Other, effects.getModRef(IRMemLocation::ArgMem));
}

// When all of a function's callers pass one global, OpenMPOpt puts the global in the parameter's
// place, but leaves the claim that the function touches memory only through its parameters. Later
// passes then conclude that it touches none, and delete the calls. A unit has few of a function's
// callers, so this is far likelier in one than in the whole program.
void allowForSubstitutedArguments(Module &module) {
    for (Function &function : module) {
        if (!function.hasLocalLinkage() || function.isDeclaration())
            continue;
        if (function.hasFnAttribute(Attribute::Memory))
            function.setMemoryEffects(widened(function.getMemoryEffects()));
        for (User *user : function.users())
            if (auto *call = dyn_cast<CallBase>(user))
                if (call->getCalledOperand() == &function &&
                    call->getAttributes().hasFnAttr(Attribute::Memory))
                    call->setMemoryEffects(widened(call->getAttributes().getMemoryEffects()));
    }
}

void optimise(Module &module, const lto::Config &config, PassInstrumentationCallbacks &callbacks,
              function_ref<ModulePassManager(PassBuilder &)> buildPipeline) {
    std::string error;
    const Target *target = TargetRegistry::lookupTarget(module.getTargetTriple(), error);
    if (!target)
        report_fatal_error(Twine(error));
    std::unique_ptr<TargetMachine> machine(target->createTargetMachine(
        module.getTargetTriple(), config.CPU, join(config.MAttrs, ","), config.Options,
        config.RelocModel, module.getCodeModel(), config.CGOptLevel));

    StandardInstrumentations standard(module.getContext(), /*DebugLogging=*/false);
    PassBuilder builder(machine.get(), config.PTO, std::nullopt, &callbacks);
    Analyses analyses(builder);
    standard.registerCallbacks(callbacks, &analyses.modules);
    buildPipeline(builder).run(module, analyses.modules);
}

} // namespace

void optimiseWithOpenMPGuard(Module &module, const lto::Config &config) {
    PassInstrumentationCallbacks callbacks;
    callbacks.registerBeforeNonSkippedPassCallback([&module](StringRef pass, const auto &) {
        if (pass == "OpenMPOptPass")
            allowForSubstitutedArguments(module);
    });
    optimise(module, config, callbacks, [&config](PassBuilder &builder) {
        const OptimizationLevel levels[] = {OptimizationLevel::O0, OptimizationLevel::O1,
                                            OptimizationLevel::O2, OptimizationLevel::O3};
        return builder.buildLTODefaultPipeline(levels[config.OptLevel], nullptr);
    });
}

void optimiseWithoutOpenMPOpt(Module &module, const lto::Config &config, StringRef pipeline) {
    PassInstrumentationCallbacks callbacks;
    callbacks.registerShouldRunOptionalPassCallback(
        [](StringRef pass, const auto &) { return !pass.starts_with("OpenMPOpt"); });
    optimise(module, config, callbacks, [pipeline](PassBuilder &builder) {
        ModulePassManager passes;
        cantFail(builder.parsePassPipeline(passes, pipeline));
        return passes;
    });
}

void dropUnreachable(Module &module, bool afterInlining) {
    PassBuilder builder;
    Analyses analyses(builder);
    ModulePassManager passes;
    cantFail(
        builder.parsePassPipeline(passes, afterInlining ? "always-inline,globaldce" : "globaldce"));
    passes.run(module, analyses.modules);
}
