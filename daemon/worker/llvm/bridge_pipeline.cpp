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

using Linkages = SmallVector<std::pair<WeakVH, GlobalValue::LinkageTypes>>;

// OpenMPOpt gives an exported function a private copy for the calls in its module, and uses that
// for the calls' arguments too. In a unit, the function would then have another address than
// elsewhere. It copies no weak function. Returns the linkages to put back.
Linkages weakenAddressedFunctions(Module &module) {
    Linkages before;
    for (Function &function : module) {
        if (function.hasLocalLinkage() || function.isDeclaration() ||
            none_of(function.uses(), [](Use &use) {
                auto *call = dyn_cast<CallBase>(use.getUser());
                return call && !call->isCallee(&use);
            }))
            continue;
        before.emplace_back(&function, function.getLinkage());
        function.setLinkage(GlobalValue::WeakAnyLinkage);
    }
    return before;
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

void watchPasses(Module &module, const bridge_lto &request,
                 PassInstrumentationCallbacks &callbacks) {
    auto tell = [&module, &request](StringRef pass, bool isAfter) {
        if (pass == "OpenMPOptPass")
            request.around_pass(request.context, wrap(&module), BRIDGE_OPENMP_OPT, isAfter);
        else if (pass.contains("LowerModuleLDS"))
            request.around_pass(request.context, wrap(&module), BRIDGE_LOWER_LDS, isAfter);
    };
    callbacks.registerBeforeNonSkippedPassCallback(
        [tell](StringRef pass, const auto &) { tell(pass, false); });
    callbacks.registerAfterPassCallback(
        [tell](StringRef pass, const auto &, const auto &) { tell(pass, true); });
}

} // namespace

void optimiseWithPrecautions(Module &module, const lto::Config &config, const bridge_lto &request,
                             Precautions precautions) {
    WeakVH secondCaller(precautions.secondCaller);
    Linkages weakened;
    PassInstrumentationCallbacks callbacks;
    watchPasses(module, request, callbacks);
    callbacks.registerBeforeNonSkippedPassCallback([&](StringRef pass, const auto &) {
        if (!request.guards_openmp || pass != "OpenMPOptPass")
            return;
        allowForSubstitutedArguments(module);
        weakened = weakenAddressedFunctions(module);
    });
    callbacks.registerAfterPassCallback([&](StringRef pass, const auto &, const auto &) {
        for (auto &[function, linkage] : std::exchange(weakened, {}))
            if (function)
                cast<Function>(function)->setLinkage(linkage);
        // A later pass deletes it, and so keeps the analyses up to date.
        if (secondCaller && pass == "ModuleInlinerWrapperPass")
            cast<Function>(secondCaller)->setLinkage(GlobalValue::InternalLinkage);
    });
    callbacks.registerShouldRunOptionalPassCallback([&](StringRef pass, const auto &) {
        return !precautions.leavesLds || !pass.contains("LowerModuleLDS");
    });
    optimise(module, config, callbacks, [&config](PassBuilder &builder) {
        const OptimizationLevel levels[] = {OptimizationLevel::O0, OptimizationLevel::O1,
                                            OptimizationLevel::O2, OptimizationLevel::O3};
        return builder.buildLTODefaultPipeline(levels[config.OptLevel], nullptr);
    });
    if (secondCaller) {
        cast<Function>(secondCaller)->eraseFromParent();
        dropUnreachable(module, false);
    }
}

void lowerLds(Module &module, const lto::Config &config, const bridge_lto &request) {
    PassInstrumentationCallbacks callbacks;
    watchPasses(module, request, callbacks);
    optimise(module, config, callbacks, [](PassBuilder &builder) {
        ModulePassManager passes;
        cantFail(builder.parsePassPipeline(passes, "amdgpu-lower-module-lds"));
        return passes;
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
