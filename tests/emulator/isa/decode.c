/* Turns machine code into instructions. LLVM's disassembler knows the encodings, and we read the
 * text that it prints. Each instruction is decoded once, when it first runs. */

#include <llvm-c/Disassembler.h>
#include <llvm-c/Target.h>

#include "device/memory.h"
#include "isa/access.h"
#include "isa/vector.h"

enum { MAX_INSTRUCTION_BYTES = 12, MAX_TEXT_BYTES = 256 };

static LLVMDisasmContextRef disassembler(const struct gpu *gpu, unsigned lanes) {
    static LLVMDisasmContextRef context;
    static const struct gpu *context_gpu;
    static unsigned context_lanes;
    if (context && gpu == context_gpu && lanes == context_lanes)
        return context;

    /* An older one misreads the instructions that name half of a register. */
    if (gpu->is_gfx11 && LLVM_VERSION_MAJOR < 22)
        cannot_emulate("%s needs an emulator that was built with llvm-22-dev", gpu->name);
    if (context) {
        LLVMDisasmDispose(context);
    } else {
        LLVMInitializeAMDGPUTargetInfo();
        LLVMInitializeAMDGPUTargetMC();
        LLVMInitializeAMDGPUDisassembler();
    }
    context_gpu = gpu;
    context_lanes = lanes;
    const char *features = lanes == 32 ? "+wavefrontsize32" : "+wavefrontsize64";
    return context = LLVMCreateDisasmCPUFeatures("amdgcn-amd-amdhsa", gpu->name, features, NULL, 0,
                                                 NULL, NULL);
}

static void note_registers(struct instruction *instruction, const struct operand *operand) {
    unsigned place = operand->place, end = place + operand->count;
    if (operand->kind == OPERAND_VGPR && place >= FIRST_AGPR)
        instruction->agprs = MAX(instruction->agprs, end - FIRST_AGPR);
    else if (operand->kind == OPERAND_VGPR)
        instruction->vgprs = MAX(instruction->vgprs, end);
    else if (operand->kind == OPERAND_SGPR && place < VCC)
        instruction->sgprs = MAX(instruction->sgprs, end);
    else if (operand->kind == OPERAND_SGPR && place / 2 == VCC / 2)
        instruction->uses_vcc = true;
    else if (operand->kind == OPERAND_SGPR && place / 2 == FLAT_SCRATCH / 2)
        instruction->uses_flat_scratch = true;
}

/* A comparison is named for its unit, its condition and its type, as in v_cmp_lt_u32. There is one
 * row for all the conditions of a type: v_cmp_u32. */
static const struct operation *find_comparison(const char *mnemonic,
                                               struct instruction *instruction) {
    /* Each is at the index that is its set of enum relation. */
    static const char *const conditions[] = {"f_",   "lt_",  "eq_",  "le_",  "gt_",  "lg_",
                                             "ge_",  "o_",   "u_",   "nge_", "nlg_", "ngt_",
                                             "nle_", "neq_", "nlt_", "ne_"};
    static const char *const units[][2] = {
        {"s_cmp_", "s_cmp_"}, {"s_cmpk_", "s_cmpk_"}, {"v_cmp_", "v_cmp_"}, {"v_cmpx_", "v_cmp_"}};

    for (size_t unit = 0; unit < COUNT_OF(units); unit++) {
        const char *rest = after(mnemonic, units[unit][0]), *type;
        if (!rest)
            continue;
        instruction->writes_exec = after(mnemonic, "v_cmpx_");
        for (unsigned i = 0; i < COUNT_OF(conditions); i++)
            if ((type = after(rest, conditions[i]))) {
                instruction->condition = after(rest, "ne_") ? LESS | GREATER : i;
                return operation_find(units[unit][1], type, "");
            }
        return operation_find(units[unit][1], rest, "");
    }
    return NULL;
}

static const struct operation *find_operation(const char *mnemonic,
                                              struct instruction *instruction) {
    const char *dual = after(mnemonic, "v_dual_");
    if (dual)
        return operation_find("v_", dual, "");
    return find_comparison(mnemonic, instruction) ?: operation_find("", mnemonic, "");
}

/* `whole` is `part` itself, or the dual instruction that it is the second half of. */
static void decode_text(const struct gpu *gpu, unsigned lanes, char *text, struct instruction *part,
                        struct instruction *whole) {
    struct syntax syntax = syntax_parse(gpu, lanes, text);
    const struct operation *operation = find_operation(syntax.mnemonic, part);
    if (operation && operation->compute)
        vector_decode(operation, &syntax, part);
    else if (operation)
        operation_bind(operation, &syntax, part);
    else if (!vector_decode_packed(&syntax, part) && !access_decode(&syntax, part))
        cannot_emulate("unknown instruction");
    syntax_check_all_taken(&syntax);

    if (!operation || !(operation->traits & IGNORES_OPERANDS))
        for (unsigned i = 0; i < syntax.operand_count; i++)
            note_registers(whole, &syntax.operands[i]);
}

struct instruction *instruction_decode(const struct image *image, unsigned lanes,
                                       uint64_t address) {
    struct instruction *instruction = allocate(1, sizeof *instruction);
    const struct symbol *function = image_function_at(image, address);
    instruction->location =
        (struct location){function ? function->name : "the image",
                          address - (function ? function->address : image->base), "?"};
    whereabouts.location = &instruction->location;

    uint8_t bytes[MAX_INSTRUCTION_BYTES] = {0};
    size_t size = smaller(image->code_start + image->code_size - address, sizeof bytes);
    memcpy(bytes, host_pointer(address), size);
    char text[MAX_TEXT_BYTES];
    instruction->size = (unsigned)LLVMDisasmInstruction(disassembler(image->gpu, lanes), bytes,
                                                        size, address, text, sizeof text);
    if (!instruction->size)
        cannot_emulate("unknown instruction: %#lx is no encoding of %s", number_at(bytes, 4),
                       image->gpu->name);
    instruction->location.instruction = copy_text(text + strspn(text, "\t"));

    char *second = strstr(text, " :: ");
    if (second) {
        *second = '\0';
        instruction->partner = allocate(1, sizeof *instruction);
        decode_text(image->gpu, lanes, second + strlen(" :: "), instruction->partner, instruction);
    }
    decode_text(image->gpu, lanes, text, instruction, instruction);
    return instruction;
}
