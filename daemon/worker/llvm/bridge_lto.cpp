// Runs LLVM's own LTO, configured as the stock tools configure it.
#include "daemon/worker/llvm/calls.hpp"
#include "daemon/worker/llvm/debug.hpp"
#include "daemon/worker/llvm/lds.hpp"
#include "daemon/worker/llvm/pipeline.hpp"
#include "daemon/worker/llvm/report.hpp"

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/CodeGen/CommandFlags.h>
#include <llvm/IR/Module.h>
#include <llvm/LTO/LTO.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include <map>
#include <mutex>

using namespace llvm;

namespace {

bool isExported(const bridge_lto &request, StringRef name) {
    return request.is_exported(request.context, name.data(), name.size());
}

void settleLinkage(const bridge_lto &request, Module &module) {
    for (GlobalValue &global : module.global_values()) {
        if (global.isDeclarationForLinker() || global.hasLocalLinkage() ||
            global.hasAppendingLinkage())
            continue;
        auto *function = dyn_cast<Function>(&global);
        // The loader finds kernels in the dynamic symbol table.
        if (function && function->getCallingConv() == CallingConv::AMDGPU_KERNEL &&
            function->hasHiddenVisibility())
            function->setVisibility(GlobalValue::ProtectedVisibility);
        if (request.is_unit && !isExported(request, global.getName()))
            global.setLinkage(GlobalValue::InternalLinkage);
    }
    SmallVector<GlobalValue *> kept;
    for (const char *name : ArrayRef(request.late_callees, request.late_callee_count))
        if (GlobalValue *callee = module.getNamedValue(name))
            kept.push_back(callee);
    if (!kept.empty())
        appendToCompilerUsed(module, kept);
}

// Each flag has a rule for merging, which LLVM's linker applies. It reports a conflict itself.
bool mergeModuleFlags(const bridge_lto &request, Module &module) {
    for (const char *text : ArrayRef(request.module_flags, request.module_flags_count)) {
        std::string fault;
        std::unique_ptr<Module> carrier = parseText(text, module.getContext(), fault);
        if (!carrier) {
            module.getContext().emitError("cannot read module flags: " + fault);
            return false;
        }
        carrier->setModuleIdentifier("another input");
        carrier->setDataLayout(module.getDataLayout());
        if (Linker::linkModules(module, std::move(carrier)))
            return false;
    }
    return true;
}

// Below -O2 the pipeline leaves these, and the NVPTX back end would define them.
void dropBorrowedValues(Module &module) {
    for (Function &function : module)
        if (function.hasAvailableExternallyLinkage())
            function.deleteBody();
    for (GlobalVariable &variable : module.globals()) {
        if (variable.hasAvailableExternallyLinkage()) {
            variable.setInitializer(nullptr);
            variable.setLinkage(GlobalValue::ExternalLinkage);
        }
    }
}

// lld ignores the comdats of the objects that its own LTO makes, but ours reach it as ordinary
// objects. It would keep one partition's copy of a local function, and drop the others' copies.
void takeLocalsOutOfComdats(Module &module) {
    for (GlobalObject &object : module.global_objects())
        if (object.hasLocalLinkage() && object.hasComdat() &&
            object.getComdat()->getSelectionKind() == Comdat::Any)
            object.setComdat(nullptr);
}

void placeAfterDependencies(Constant &value, SmallPtrSetImpl<Constant *> &seen,
                            SmallVectorImpl<GlobalVariable *> &order) {
    auto *variable = dyn_cast<GlobalVariable>(&value);
    if ((isa<GlobalValue>(value) && !variable) || !seen.insert(&value).second)
        return;
    for (Value *operand : value.operand_values())
        if (auto *constant = dyn_cast<Constant>(operand))
            placeAfterDependencies(*constant, seen, order);
    if (variable)
        order.push_back(variable);
}

// PTX declares a variable before its uses. Where LLVM 19 has to reorder for that, it goes by the
// addresses of its objects, which differ from run to run.
void orderVariables(Module &module) {
    SmallPtrSet<Constant *, 32> seen;
    SmallVector<GlobalVariable *> order;
    for (GlobalVariable &variable : module.globals())
        placeAfterDependencies(variable, seen, order);
    for (GlobalVariable *variable : order) {
        module.removeGlobalVariable(variable);
        module.insertGlobalVariable(variable);
    }
}

std::string bitcodeOf(const Module &module) {
    std::string bitcode;
    raw_string_ostream stream(bitcode);
    WriteBitcodeToFile(module, stream);
    return bitcode;
}

// Task 0 is the linked module. The others are ThinLTO's, each with a module of its own.
void keep(const bridge_lto &request, const bridge_sink *sink, unsigned task, const Module &module,
          const char *stage) {
    if (!request.keeps_temporaries)
        return;
    std::string bitcode = bitcodeOf(module);
    std::string name = (task ? std::to_string(task) + "." : "") + stage + ".bc";
    sink->temporary(sink->context, name.c_str(), bitcode.data(), bitcode.size());
}

lto::Config basicConfig(const bridge_lto &request) {
    lto::Config config;
    config.DefaultTriple = request.triple;
    config.CPU = request.processor;
    config.MAttrs.assign(request.features, request.features + request.feature_count);
    config.Options = codegen::InitTargetOptionsFromCodeGenFlags(Triple(request.triple));
    config.Options.FunctionSections = config.Options.DataSections = request.has_section_per_symbol;
    if (request.is_position_independent)
        config.RelocModel = Reloc::PIC_;
    config.OptLevel = request.opt_level;
    config.CGOptLevel = static_cast<CodeGenOptLevel>(request.codegen_level);
    config.PTO.LoopVectorization = config.PTO.SLPVectorization = request.opt_level > 1;
    config.CGFileType =
        request.emits_assembly ? CodeGenFileType::AssemblyFile : CodeGenFileType::ObjectFile;
    config.OptPipeline = request.pipeline;
    config.HasWholeProgramVisibility = request.sees_whole_program;
    config.SplitDwarfOutput = request.dwo_file;
    config.SplitDwarfFile = request.dwo_name;
    config.RemarksFilename = request.record_file;
    config.RemarksFormat = request.record_format;
    config.RemarksPasses = request.record_passes;
    return config;
}

bool pinsLds(const bridge_lto &request) {
    return request.pointers.pinned_count || request.pointers.pinned_bytes;
}

// Running the pipeline ourselves sets the target up once more, which takes some milliseconds.
bool needsPrecautions(const bridge_lto &request) {
    return request.guards_openmp || pinsLds(request) ||
           ((request.needs_second_caller || request.watches_passes) && !*request.pipeline);
}

void optimiseLinked(const bridge_lto &request, Module &module) {
    separateCopies(module, request.pointers);
    guardPinnedVariables(module, request.pointers);
    if (needsPrecautions(request))
        optimiseWithPrecautions(module, basicConfig(request), request,
                                {pinsLds(request), addSecondCaller(module)});
}

void prepareForCodeGen(const bridge_lto &request, Module &module) {
    Triple triple(request.triple);
    dropBorrowedValues(module);
    takeLocalsOutOfComdats(module);
    if (triple.isNVPTX())
        orderVariables(module);
    if (request.opt_level < 2 && triple.isAMDGPU())
        dropUnreachable(module, request.is_unit);
    if (pinsLds(request))
        layOutLds(module, request.pointers,
                  [&] { lowerLds(module, basicConfig(request), request); });
    if (request.is_unit)
        request.before_codegen(request.context, wrap(&module));
    if (request.pointers.callee_registers)
        addRegisterStandIn(module, request.pointers.callee_registers);
    if (request.note_machine_code)
        watchMachineCode(module, request);
}

lto::Config configure(const bridge_lto &request, const bridge_sink *sink) {
    lto::Config config = basicConfig(request);
    if (needsPrecautions(request))
        config.OptPipeline = "no-op-module";
    config.PostInternalizeModuleHook = [&request, sink](unsigned task, const Module &module) {
        if (!mergeModuleFlags(request, const_cast<Module &>(module)))
            return false;
        if (task == 0)
            settleLinkage(request, const_cast<Module &>(module));
        joinDebugInfo(const_cast<Module &>(module));
        keep(request, sink, task, module, "postlink");
        optimiseLinked(request, const_cast<Module &>(module));
        return true;
    };
    config.PostOptModuleHook = [&request, sink](unsigned task, const Module &module) {
        if (*request.second_pipeline)
            optimiseWithoutOpenMPOpt(const_cast<Module &>(module), basicConfig(request),
                                     request.second_pipeline);
        keep(request, sink, task, module, "postopt");
        if (request.emits_bitcode)
            outputBitcode(module, sink);
        return !request.emits_bitcode;
    };
    config.PreCodeGenModuleHook = [&request](unsigned, const Module &module) {
        prepareForCodeGen(request, const_cast<Module &>(module));
        return true;
    };
    return config;
}

Error addInput(lto::LTO &lto, const bridge_lto &request, size_t index) {
    const bridge_input &input = request.inputs[index];
    auto file = lto::InputFile::create(
        MemoryBufferRef(StringRef(static_cast<const char *>(input.data), input.size), input.label));
    if (!file)
        return file.takeError();
    std::vector<lto::SymbolResolution> resolutions;
    for (const lto::InputFile::Symbol &symbol : (*file)->symbols()) {
        StringRef name = symbol.getIRName().empty() ? symbol.getName() : symbol.getIRName();
        lto::SymbolResolution resolution;
        resolution.Prevailing = !symbol.isUndefined() &&
                                request.prevails(request.context, index, name.data(), name.size());
        resolution.VisibleToRegularObj = isExported(request, name);
        resolution.ExportDynamic = resolution.VisibleToRegularObj &&
                                   symbol.getVisibility() != GlobalValue::HiddenVisibility;
        resolution.FinalDefinitionInLinkageUnit =
            !symbol.isUndefined() && symbol.getVisibility() != GlobalValue::DefaultVisibility;
        resolutions.push_back(resolution);
    }
    return lto.add(std::move(*file), resolutions);
}

} // namespace

bool bridge_run_lto(const bridge_lto *request, const bridge_sink *sink) {
    bool succeeded = true;
    std::mutex mutex; // partitions call back from their threads
    lto::Config config = configure(*request, sink);
    config.DiagHandler = [&](const DiagnosticInfo &diagnostic) {
        std::lock_guard lock(mutex);
        succeeded &= report(diagnostic, sink);
    };
    // Never destroyed: the process is about to end, and taking a module apart is slow.
    static lto::LTO *lto;
    lto = new lto::LTO(std::move(config), lto::createInProcessThinBackend(hardware_concurrency(1)),
                       request->partitions);

    for (size_t i = 0; i < request->input_count; i++)
        if (!report(addInput(*lto, *request, i), sink))
            return false;
    std::map<unsigned, SmallVector<char, 0>> outputs;
    Error error = lto->run([&](unsigned task, const Twine &) {
        std::lock_guard lock(mutex);
        return std::make_unique<CachedFileStream>(
            std::make_unique<raw_svector_ostream>(outputs[task]));
    });
    if (!report(std::move(error), sink) || !succeeded)
        return false;
    for (const auto &[task, bytes] : outputs)
        sink->output(sink->context, bytes.data(), bytes.size());
    return true;
}
