/* Branches, calls, barriers, and the instructions that change a wave's modes. */

#include "isa/operation.h"

ALLOW_HARDWARE_ARITHMETIC

#define CONTROL(name, R, A, statement, ...)                                                        \
    static void name(struct wave *wave, const struct instruction *instruction) {                   \
        A a = read_scalar(wave, &instruction->sources[0]);                                         \
        statement;                                                                                 \
    }                                                                                              \
    OPERATION(name, name, TYPE_##R, {TYPE_##A}, __VA_ARGS__)

#define BRANCH(name, condition) CONTROL(name, none, i16, wave->pc += (condition) ? 4 * a : 0)

BRANCH(s_branch, true);
BRANCH(s_cbranch_scc0, !wave->sgprs[SCC]);
BRANCH(s_cbranch_scc1, wave->sgprs[SCC]);
BRANCH(s_cbranch_vccz, !lane_mask(wave, VCC));
BRANCH(s_cbranch_vccnz, lane_mask(wave, VCC));
BRANCH(s_cbranch_execz, !lane_mask(wave, EXEC));
BRANCH(s_cbranch_execnz, lane_mask(wave, EXEC));

CONTROL(s_getpc_b64, u64, none, write_scalar(wave, &instruction->result, wave->pc));
CONTROL(s_setpc_b64, none, u64, wave->pc = a);
CONTROL(s_swappc_b64, u64, u64, (write_scalar(wave, &instruction->result, wave->pc), wave->pc = a));

CONTROL(s_endpgm, none, none, wave->state = WAVE_ENDED);
CONTROL(s_barrier, none, none, wave->state = WAVE_AT_BARRIER);
CONTROL(s_sleep, none, u16, wave->state = WAVE_SLEEPING);
CONTROL(s_trap, none, u16, gpu_fault("it traps"));

/* Each instruction is finished before the next starts, and there are no caches. So the waits and
 * the hints have nothing to do. */
static void do_nothing(struct wave *wave, const struct instruction *instruction) {
    (void)wave, (void)instruction;
}

#define NO_EFFECT(name) OPERATION(name, do_nothing, .traits = IGNORES_OPERANDS)

NO_EFFECT(s_nop);
NO_EFFECT(v_nop);
NO_EFFECT(s_waitcnt);
NO_EFFECT(s_waitcnt_vscnt);
NO_EFFECT(s_waitcnt_depctr);
NO_EFFECT(s_delay_alu);
NO_EFFECT(s_clause);
NO_EFFECT(s_setprio);
NO_EFFECT(s_set_inst_prefetch_distance);
NO_EFFECT(s_dcache_wb);
NO_EFFECT(s_dcache_inv);
NO_EFFECT(buffer_wbinvl1);
NO_EFFECT(buffer_wbinvl1_vol);
NO_EFFECT(buffer_wbl2);
NO_EFFECT(buffer_invl2);
NO_EFFECT(buffer_inv);
NO_EFFECT(buffer_gl0_inv);
NO_EFFECT(buffer_gl1_inv);

/* The only message that we know is that of a wave which gives its VGPRs back as it ends. */
static void take_message(struct syntax *syntax, struct instruction *instruction) {
    (void)instruction;
    syntax_take_modifier(syntax, "sendmsg(MSG_DEALLOC_VGPRS)");
}

OPERATION(s_sendmsg, do_nothing, .decode = take_message);

/* Between these two, gfx9 adds M0 to a vector instruction's register numbers. */
static void take_index_mode(struct syntax *syntax, struct instruction *instruction) {
    if (syntax_take_modifier(syntax, "gpr_idx(SRC0)"))
        instruction->sources[1].value = INDEXES_SOURCE;
    else if (syntax_take_modifier(syntax, "gpr_idx(DST)"))
        instruction->sources[1].value = INDEXES_RESULT;
}

CONTROL(s_set_gpr_idx_on, none, u32,
        (wave->sgprs[M0] = a & 0xff, wave->indexing = instruction->sources[1].value),
        .decode = take_index_mode);
CONTROL(s_set_gpr_idx_off, none, none, wave->indexing = 0);

/* Division keeps denormals for a few instructions, in a kernel that otherwise flushes them. */
static void take_denormal_field(struct syntax *syntax, struct instruction *instruction) {
    (void)instruction;
    syntax_take_modifier(syntax, "hwreg(HW_REG_MODE, 4, 2)");
}

CONTROL(s_setreg_imm32_b32, none, u32, wave->keeps_denormals = a & 3,
        .decode = take_denormal_field);
ALIAS(s_setreg_b32, s_setreg_imm32_b32);
CONTROL(s_denorm_mode, none, u16, wave->keeps_denormals = a & 3);
