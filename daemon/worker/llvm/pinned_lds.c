#include "daemon/worker/llvm/pinned_lds.h"

#include "daemon/worker/llvm/call_graph.h"
#include "daemon/worker/llvm/values.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

static const char guard_name[] = "offload-linkd.guard";
static const char room_mark[] = "offload-linkd.has-pinned-lds";

/* Each variable stays internal, so that LLVM knows which pointers cannot lead to it. But a function
 * that anyone could call reads and writes all of it, so that nothing is concluded from the accesses
 * in this unit. */
void pinned_lds_guard(LLVMModuleRef module, const struct call_parameters *calls) {
    if (!calls->pinned.count)
        return;
    LLVMContextRef context = LLVMGetModuleContext(module);
    LLVMTypeRef byte = LLVMInt8TypeInContext(context);
    AUTO_BUILDER(builder, module);
    LLVMValueRef offset = LLVMGetParam(
        module_add_function(module, builder, guard_name, LLVMInt32TypeInContext(context)), 0);
    VEC_EACH (pinned, calls->pinned) {
        LLVMValueRef variable = LLVMGetNamedGlobal(module, pinned->name);
        if (!variable) /* the plan gave it one, so the program had better stay whole */
            errx(1, "a unit lacks the LDS variable %s", pinned->name);
        /* LLVM raises the alignment of any variable that is not in a section. */
        LLVMSetAlignment(variable, pinned->alignment);
        LLVMSetSection(variable, guard_name);
        LLVMValueRef address = LLVMBuildGEP2(builder, byte, variable, &offset, 1, "");
        LLVMValueRef load = LLVMBuildLoad2(builder, byte, address, "");
        LLVMSetVolatile(load, true);
        LLVMSetVolatile(LLVMBuildStore(builder, load, address), true);
        if (pinned->escapes)
            LLVMSetVolatile(LLVMBuildStore(builder, variable, address), true);
    }
    LLVMBuildRetVoid(builder);
}

static bool is_kernel(LLVMValueRef value) {
    return LLVMIsAFunction(value) && function_is_amdgpu_kernel(value) && !LLVMIsDeclaration(value);
}

/* Returns those values, and all that can come to one of them. A kernel's address leads nowhere. */
static struct value_queue find_users(struct arena *arena, struct value_list values) {
    struct value_queue found = {.seen = {.arena = arena}};
    VEC_EACH (value, values)
        value_queue_add(&found, *value);
    for (size_t i = 0; i < found.count; i++) {
        LLVMValueRef used = is_kernel(found.items[i]) ? NULL : found.items[i];
        EACH_USE (use, used) {
            LLVMValueRef user = LLVMGetUser(use);
            value_queue_add(&found, LLVMIsAInstruction(user) ? instruction_function(user) : user);
        }
    }
    return found;
}

/* A kernel calls out if it may call a function of another unit that uses LDS. The plan has given
 * room only to those, so no other kernel may use a pinned address. A callee that the plan does not
 * list is one that a pointer turned out to lead to. */
static struct value_queue find_kernels_that_call_out(struct arena *arena, LLVMModuleRef module,
                                                     const struct call_parameters *calls) {
    struct call_graph graph = call_graph_build(arena, module);
    struct map uses_lds = {.arena = arena};
    VEC_EACH (callee, calls->callees)
        map_at(&uses_lds, bytes_of(callee->name), callee->uses_lds);
    struct value_list callers = {0};
    VEC_EACH (node, graph) {
        bool calls_out = node->indirect_calls.count && calls->pointers_need_lds;
        VEC_EACH (callee, node->declared_callees)
            calls_out |=
                *map_at(&uses_lds, bytes_of(value_name(*callee)), calls->pointers_need_lds) != 0;
        if (calls_out)
            VEC_PUSH(arena, callers, node->function);
    }
    struct value_queue users = find_users(arena, callers), kernels = {.seen = {.arena = arena}};
    VEC_EACH (user, users)
        if (is_kernel(*user))
            value_queue_add(&kernels, *user);
    return kernels;
}

/* True if a kernel that stays within the unit uses a variable that is pinned, or that will move. */
static bool is_in_conflict(LLVMValueRef variable, const struct value_queue *calling_out) {
    AUTO_ARENA struct arena scratch = {0};
    struct value_queue users = find_users(&scratch, (struct value_list){&variable, 1});
    const char *section = LLVMGetSection(variable);
    bool is_fixed = section && text_equal(section, guard_name), has_other_kernel = false;
    VEC_EACH (user, users) {
        is_fixed |= value_queue_has(calling_out, *user);
        has_other_kernel |= is_kernel(*user) && !value_queue_has(calling_out, *user);
    }
    return is_fixed && has_other_kernel;
}

/* The optimiser may have removed a kernel's calls out of the unit, or it never had any. It should
 * then have only the LDS that it uses, and not come after all that is pinned. But a function has
 * one address for a variable, whichever kernel calls it. So where kernels of both sorts use a
 * variable, those that stay within the unit get another, and copies of its users. */
static void give_own_variables(struct arena *arena, LLVMModuleRef module,
                               const struct value_queue *calling_out) {
    struct value_list originals = {0}, copies = {0}, functions = {0};
    EACH_VARIABLE (at, module)
        if (variable_is_lds(at) && !LLVMIsDeclaration(at) && is_in_conflict(at, calling_out))
            VEC_PUSH(arena, originals, at);
    if (!originals.count)
        return;
    struct value_queue users = find_users(arena, originals);
    VEC_EACH (variable, originals) {
        LLVMValueRef copy = LLVMAddGlobalInAddressSpace(
            module, LLVMGlobalGetValueType(*variable),
            text_format(arena, "%s.own", value_name(*variable)), LDS_ADDRESS_SPACE);
        LLVMSetInitializer(copy, LLVMGetInitializer(*variable));
        LLVMSetLinkage(copy, LLVMInternalLinkage);
        LLVMSetAlignment(copy, LLVMGetAlignment(*variable));
        VEC_PUSH(arena, copies, copy);
    }
    EACH_FUNCTION (at, module) {
        if (!value_queue_has(&users, at) || value_queue_has(calling_out, at))
            continue;
        LLVMValueRef own = is_kernel(at) ? at : bridge_clone_function(at);
        VEC_PUSH(arena, functions, own);
        if (own == at)
            continue;
        LLVMSetLinkage(own, LLVMInternalLinkage);
        VEC_PUSH(arena, originals, at);
        VEC_PUSH(arena, copies, own);
    }
    for (size_t i = 0; i < copies.count; i++) {
        LLVMValueRef original = originals.items[i];
        EACH_USE (use, original) {
            if (!LLVMIsAGlobalAlias(LLVMGetUser(use)))
                continue;
            VEC_PUSH(arena, originals, LLVMGetUser(use));
            VEC_PUSH(arena, copies, copies.items[i]);
        }
    }
    bridge_remap(functions, originals, copies);
    bridge_run_passes(module, NULL, (struct bridge_passes){"globaldce"});
}

/* LLVM's pass makes each kernel a user of all that it gets, even of what is for its callees. */
static void add_owners(struct value_queue *kernels, LLVMValueRef variable) {
    EACH_USE (use, variable) {
        LLVMValueRef user = LLVMGetUser(use);
        if (LLVMIsAInstruction(user) && is_kernel(instruction_function(user)))
            value_queue_add(kernels, instruction_function(user));
        else if (LLVMIsAConstantExpr(user))
            add_owners(kernels, user);
    }
}

static bool is_owned_by_one_of(LLVMValueRef variable, const struct value_queue *kernels) {
    AUTO_ARENA struct arena scratch = {0};
    struct value_queue owners = {.seen = {.arena = &scratch}};
    add_owners(&owners, variable);
    VEC_EACH (owner, owners)
        if (value_queue_has(kernels, *owner))
            return true;
    return false;
}

static unsigned metadata_kind(LLVMValueRef variable, const char *name) {
    return LLVMGetMDKindIDInContext(LLVMGetTypeContext(LLVMTypeOf(variable)), name,
                                    (unsigned)strlen(name));
}

static void set_address(LLVMValueRef variable, uint64_t address) {
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(variable));
    LLVMMetadataRef range[2];
    for (size_t i = 0; i < COUNT_OF(range); i++)
        range[i] =
            LLVMValueAsMetadata(LLVMConstInt(LLVMInt32TypeInContext(context), address + i, false));
    LLVMGlobalSetMetadata(variable, metadata_kind(variable, "absolute_symbol"),
                          LLVMMDNodeInContext2(context, range, COUNT_OF(range)));
}

/* Moves the LDS of those kernels up by at least so many bytes. */
static void make_room_at_start(struct arena *arena, LLVMModuleRef module,
                               struct value_queue *kernels, uint64_t bytes) {
    enum { FIRST_BARRIER = 0x802000 }; /* a named barrier's address only encodes its number */
    static const char size_name[] = "amdgpu-lds-size";
    struct value_list placed = {0}, moved = {0};
    uint32_t address = 0;
    EACH_VARIABLE (at, module)
        if (variable_is_lds(at) && bridge_fixed_address(at, &address) && address < FIRST_BARRIER)
            VEC_PUSH(arena, placed, at);
    /* One block may belong to several kernels, which then move together. */
    VEC_EACH (variable, placed)
        if (is_owned_by_one_of(*variable, kernels))
            add_owners(kernels, *variable);
    struct value_queue have_dynamic = {.seen = {.arena = arena}};
    VEC_EACH (variable, placed) {
        if (!is_owned_by_one_of(*variable, kernels))
            continue;
        VEC_PUSH(arena, moved, *variable);
        uint32_t alignment = lds_alignment(LLVMGetAlignment(*variable), variable_size(*variable));
        bytes = (bytes + alignment - 1) / alignment * alignment;
        if (!variable_size(*variable))
            add_owners(&have_dynamic, *variable);
    }
    VEC_EACH (variable, moved)
        if (bridge_fixed_address(*variable, &address))
            set_address(*variable, address + bytes);
    VEC_EACH (kernel, *kernels) {
        /* It is a size; or the least and the most, which keeps later passes from adding to it. */
        const char *old = function_attribute_text(arena, *kernel, size_name);
        const char *size =
            text_format(arena, "%ju", (uintmax_t)(bytes + strtoul(old ? old : "0", NULL, 10)));
        LLVMAddTargetDependentFunctionAttr(*kernel, size_name,
                                           value_queue_has(&have_dynamic, *kernel)
                                               ? text_format(arena, "%s,%s", size, size)
                                               : size);
    }
}

void pinned_lds_lay_out(LLVMModuleRef module, const struct call_parameters *calls,
                        const struct bridge_lto *lto, struct bridge_passes lowering) {
    AUTO_ARENA struct arena scratch = {0};
    function_erase_with_calls(LLVMGetNamedFunction(module, guard_name));
    struct value_queue calling_out = find_kernels_that_call_out(&scratch, module, calls);
    VEC_EACH (kernel, calling_out)
        LLVMAddTargetDependentFunctionAttr(*kernel, room_mark, "");
    if (calling_out.count)
        give_own_variables(&scratch, module, &calling_out);
    /* Where the unit has kernels and none calls out of it, nothing else sees its LDS. */
    bool pins = !calls->pinned_bytes || calling_out.count;
    VEC_EACH (pinned, calls->pinned) {
        LLVMValueRef variable = LLVMGetNamedGlobal(module, pinned->name);
        if (variable)
            LLVMSetGlobalConstant(variable, pins);
        if (variable && !pins)
            LLVMSetSection(variable, "");
    }
    bridge_run_passes(module, lto, lowering);
    if (calls->pinned_bytes)
        make_room_at_start(&scratch, module, &calling_out, calls->pinned_bytes);
    VEC_EACH (pinned, calls->pinned) {
        LLVMValueRef variable = pins ? LLVMGetNamedGlobal(module, pinned->name) : NULL;
        if (!variable)
            continue;
        LLVMSetGlobalConstant(variable, false);
        LLVMSetSection(variable, "");
        /* Its debug information would name a symbol, and LDS has none. */
        LLVMGlobalEraseMetadata(variable, metadata_kind(variable, "dbg"));
        set_address(variable, pinned->address);
    }
}

bool pinned_lds_has_room(LLVMValueRef kernel) {
    return LLVMGetStringAttributeAtIndex(kernel, FUNCTION_INDEX, room_mark, sizeof room_mark - 1);
}
