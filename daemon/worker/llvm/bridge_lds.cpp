#include "daemon/worker/llvm/calls.hpp"
#include "daemon/worker/llvm/lds.hpp"
#include "daemon/worker/llvm/pipeline.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace {

constexpr unsigned ldsAddressSpace = 3;
constexpr char guardName[] = "offload-linkd.guard";
constexpr char ldsSizeAttribute[] = "amdgpu-lds-size";

using Values = SmallPtrSet<Value *, 32>;

void setAddress(GlobalVariable &variable, uint64_t address) {
    Type *type = Type::getInt32Ty(variable.getContext());
    variable.setMetadata(
        LLVMContext::MD_absolute_symbol,
        MDNode::get(variable.getContext(),
                    {ConstantAsMetadata::get(ConstantInt::get(type, address)),
                     ConstantAsMetadata::get(ConstantInt::get(type, address + 1))}));
}

bool isPinned(const GlobalVariable &variable) {
    return variable.getSection() == guardName;
}

bool isKernel(const Value *value) {
    auto *function = dyn_cast<Function>(value);
    return function && function->getCallingConv() == CallingConv::AMDGPU_KERNEL &&
           !function->isDeclaration();
}

// Returns those values, and all that can come to one of them. A kernel's address leads nowhere.
Values findUsers(SmallVector<Value *> pending) {
    Values found;
    while (!pending.empty()) {
        Value *used = pending.pop_back_val();
        if (!found.insert(used).second || isKernel(used))
            continue;
        for (User *user : used->users()) {
            auto *instruction = dyn_cast<Instruction>(user);
            pending.push_back(instruction ? instruction->getFunction() : user);
        }
    }
    return found;
}

bool callsOut(Instruction &instruction) {
    auto *call = dyn_cast<CallBase>(&instruction);
    if (!call || call->isInlineAsm())
        return false;
    auto *callee = dyn_cast<Function>(call->getCalledOperand()->stripPointerCastsAndAliases());
    return !callee || (callee->isDeclaration() && !callee->isIntrinsic());
}

// These are the kernels whose calls may leave the unit, and so the ones that need the pinned LDS.
Values findKernelsThatCallOut(Module &module) {
    SmallVector<Value *> callers;
    for (Function &function : module)
        if (any_of(instructions(function), callsOut))
            callers.push_back(&function);
    Values kernels;
    for (Value *user : findUsers(std::move(callers)))
        if (isKernel(user))
            kernels.insert(user);
    return kernels;
}

// The optimiser may have removed a kernel's calls through pointers, or it never had any. It should
// then have only the LDS that it uses, and not come after all that is pinned. But a function has
// one address for a variable, whichever kernel calls it. So where kernels of both sorts use a
// variable, those that stay within the unit get another, and copies of the functions that use it.
void giveOwnVariables(Module &module, const Values &callingOut) {
    SmallVector<Value *> shared;
    for (GlobalVariable &variable : module.globals()) {
        if (variable.getAddressSpace() != ldsAddressSpace || variable.isDeclaration())
            continue;
        Values users = findUsers({&variable});
        if (any_of(users,
                   [&](Value *user) { return isKernel(user) && !callingOut.contains(user); }) &&
            (isPinned(variable) ||
             any_of(users, [&](Value *user) { return callingOut.contains(user); })))
            shared.push_back(&variable);
    }
    if (shared.empty())
        return;
    Values users = findUsers(shared);
    SmallVector<Function *> functions;
    for (Function &function : module)
        if (users.contains(&function) && !callingOut.contains(&function))
            functions.push_back(&function);

    ValueToValueMapTy own;
    for (Value *value : shared) {
        auto *variable = cast<GlobalVariable>(value);
        auto *twin = new GlobalVariable(module, variable->getValueType(), false,
                                        GlobalValue::InternalLinkage, variable->getInitializer(),
                                        variable->getName() + ".own", nullptr,
                                        GlobalValue::NotThreadLocal, ldsAddressSpace);
        twin->setAlignment(variable->getAlign());
        own[variable] = twin;
    }
    for (Function *&function : functions) {
        if (isKernel(function))
            continue;
        ValueToValueMapTy parts;
        Function *copy = CloneFunction(function, parts);
        copy->setLinkage(GlobalValue::InternalLinkage);
        own[function] = copy;
        function = copy;
    }
    for (GlobalAlias &alias : module.aliases())
        if (Value *copy = own.lookup(alias.getAliasee()))
            own[&alias] = copy;
    for (Function *function : functions)
        RemapFunction(*function, own, RF_NoModuleLevelChanges | RF_IgnoreMissingLocals);
    dropUnreachable(module, false);
}

// LLVM's pass has each kernel use all that it has given that kernel, even if only its callees do.
SmallVector<Value *> findOwners(Value &variable) {
    SmallVector<Value *> owners;
    for (User *user : variable.users()) {
        auto *instruction = dyn_cast<Instruction>(user);
        if (instruction && isKernel(instruction->getFunction()))
            owners.push_back(instruction->getFunction());
        else if (isa<ConstantExpr>(user))
            owners.append(findOwners(*user));
    }
    return owners;
}

void enlarge(Function &kernel, uint64_t bytes, bool isFollowedByDynamic) {
    // It is a size; or the least and the most, which keeps later passes from adding to it.
    uint64_t size = 0;
    kernel.getFnAttribute(ldsSizeAttribute)
        .getValueAsString()
        .split(',')
        .first.getAsInteger(10, size);
    std::string sum = std::to_string(size + bytes);
    kernel.addFnAttr(ldsSizeAttribute, isFollowedByDynamic ? sum + "," + sum : sum);
}

// LLVM has laid out each kernel's own LDS from address 0. This moves that of some kernels up.
void makeRoomAtStart(Module &module, Values kernels, uint64_t bytes) {
    // A named barrier's address only encodes its number.
    constexpr uint32_t firstBarrier = 0x802000;
    SmallVector<std::pair<GlobalVariable *, uint32_t>> placed;
    for (GlobalVariable &variable : module.globals())
        if (uint32_t address = 0; variable.getAddressSpace() == ldsAddressSpace &&
                                  bridge_fixed_address(wrap(&variable), &address) &&
                                  address < firstBarrier)
            placed.emplace_back(&variable, address);
    auto moves = [&](GlobalVariable *variable) {
        return any_of(findOwners(*variable), [&](Value *owner) { return kernels.contains(owner); });
    };
    // One block may belong to several kernels, which then move together.
    for (auto [variable, address] : placed)
        if (moves(variable))
            for (Value *owner : findOwners(*variable))
                kernels.insert(owner);
    erase_if(placed, [&](auto &each) { return !moves(each.first); });

    Values haveDynamic;
    for (auto [variable, address] : placed) {
        // LLVM 19 goes on to raise the alignment, as far as 16, to suit the size.
        uint64_t size = module.getDataLayout().getTypeAllocSize(variable->getValueType());
        Align raised(std::min<uint64_t>(PowerOf2Ceil(std::max<uint64_t>(size, 1)), 16));
        bytes = alignTo(bytes, std::max(variable->getAlign().valueOrOne(), raised));
        if (!size)
            for (Value *owner : findOwners(*variable))
                haveDynamic.insert(owner);
    }
    for (auto [variable, address] : placed)
        setAddress(*variable, address + bytes);
    for (Value *kernel : kernels)
        enlarge(*cast<Function>(kernel), bytes, haveDynamic.contains(kernel));
}

} // namespace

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
    Values callingOut = findKernelsThatCallOut(module);
    // Where no kernel's calls leave the unit, nothing else sees its LDS.
    bool isPinningNeeded = !pointers.pinned_bytes || !callingOut.empty();
    if (!callingOut.empty())
        giveOwnVariables(module, callingOut);
    SmallVector<std::pair<GlobalVariable *, unsigned>> pinned;
    for (const bridge_pinned &each : ArrayRef(pointers.pinned, pointers.pinned_count)) {
        GlobalVariable *variable = module.getNamedGlobal(each.name);
        if (!variable)
            continue;
        // LLVM's pass leaves constants alone.
        variable->setConstant(isPinningNeeded);
        if (isPinningNeeded)
            pinned.emplace_back(variable, each.address);
        else
            variable->setSection("");
    }
    lower();
    if (pointers.pinned_bytes)
        makeRoomAtStart(module, callingOut, pointers.pinned_bytes);
    for (auto [variable, address] : pinned) {
        variable->setConstant(false);
        variable->setSection("");
        variable->eraseMetadata(LLVMContext::MD_dbg); // it would name a symbol, and LDS has none
        setAddress(*variable, address);
    }
}
