/* The scalar unit's arithmetic. An expression sees its sources as `a` and `b`. It may read and
 * assign `scc`, the condition bit. */

#include "isa/operation.h"

ALLOW_HARDWARE_ARITHMETIC

#define SCALAR_WITH(traits, name, R, A, B, expression, afterwards)                                 \
    static void name(struct wave *wave, const struct instruction *instruction) {                   \
        A a = read_scalar(wave, &instruction->sources[0]);                                         \
        B b = read_scalar(wave, &instruction->sources[1]);                                         \
        bool scc = wave->sgprs[SCC];                                                               \
        R result = (expression);                                                                   \
        afterwards;                                                                                \
        write_scalar(wave, &instruction->result, result);                                          \
        wave->sgprs[SCC] = scc;                                                                    \
    }                                                                                              \
    OPERATION(name, name, TYPE_##R, {TYPE_##A, TYPE_##B}, traits)

#define SCALAR(name, R, A, B, expression) SCALAR_WITH(0, name, R, A, B, expression, )
/* These set `scc` if their result is not zero. */
#define TESTED(name, R, A, B, expression) SCALAR_WITH(0, name, R, A, B, expression, scc = result)
/* Here `b` is what the result's register held. */
#define UPDATE(name, R, A, expression) SCALAR_WITH(READS_RESULT, name, R, A, R, expression, )

static u32 with_carry(u64 sum, bool *carry) {
    *carry = sum >> 32;
    return sum;
}

static i32 with_overflow(i64 sum, bool *overflow) {
    *overflow = sum != (i32)sum;
    return (i32)sum;
}

SCALAR(s_add_u32, u32, u32, u32, with_carry((u64)a + b, &scc));
SCALAR(s_sub_u32, u32, u32, u32, with_carry((u64)a - b, &scc));
SCALAR(s_addc_u32, u32, u32, u32, with_carry((u64)a + b + scc, &scc));
SCALAR(s_subb_u32, u32, u32, u32, with_carry((u64)a - b - scc, &scc));
SCALAR(s_lshl1_add_u32, u32, u32, u32, with_carry(((u64)a << 1) + b, &scc));
SCALAR(s_lshl2_add_u32, u32, u32, u32, with_carry(((u64)a << 2) + b, &scc));
SCALAR(s_lshl3_add_u32, u32, u32, u32, with_carry(((u64)a << 3) + b, &scc));
SCALAR(s_lshl4_add_u32, u32, u32, u32, with_carry(((u64)a << 4) + b, &scc));
SCALAR(s_add_i32, i32, i32, i32, with_overflow((i64)a + b, &scc));
SCALAR(s_sub_i32, i32, i32, i32, with_overflow((i64)a - b, &scc));
UPDATE(s_addk_i32, i32, i16, with_overflow((i64)a + b, &scc));
UPDATE(s_mulk_i32, i32, i16, (b * a));
SCALAR(s_mul_i32, i32, i32, i32, (a * b));
SCALAR(s_mul_hi_u32, u32, u32, u32, ((u64)a * b) >> 32);
SCALAR(s_mul_hi_i32, i32, i32, i32, ((i64)a * b) >> 32);
SCALAR(s_min_i32, i32, i32, i32, (scc = a < b) ? a : b);
SCALAR(s_min_u32, u32, u32, u32, (scc = a < b) ? a : b);
SCALAR(s_max_i32, i32, i32, i32, (scc = a > b) ? a : b);
SCALAR(s_max_u32, u32, u32, u32, (scc = a > b) ? a : b);
TESTED(s_abs_i32, i32, i32, none, a < 0 ? -a : a);
TESTED(s_absdiff_i32, i32, i32, i32, a - b < 0 ? b - a : a - b);

SCALAR(s_movk_i32, i32, i16, none, a);
UPDATE(s_cmovk_i32, i32, i16, scc ? a : b);
SCALAR(s_sext_i32_i8, i32, u32, none, sign_extend(a, 8));
SCALAR(s_sext_i32_i16, i32, u32, none, sign_extend(a, 16));
SCALAR(s_pack_ll_b32_b16, u32, u32, u32, (a & 0xffff) | b << 16);
SCALAR(s_pack_lh_b32_b16, u32, u32, u32, (a & 0xffff) | (b & 0xffff0000));
SCALAR(s_pack_hl_b32_b16, u32, u32, u32, a >> 16 | b << 16);
SCALAR(s_pack_hh_b32_b16, u32, u32, u32, a >> 16 | (b & 0xffff0000));

/* These put the lanes that are enabled in their result, and enable others. */
#define SAVE_EXEC(name, n, expression)                                                             \
    static void name(struct wave *wave, const struct instruction *instruction) {                   \
        const struct operand exec = {OPERAND_SGPR, EXEC, (n) / 32};                                \
        u##n a = read_scalar(wave, &instruction->sources[0]), b = read_scalar(wave, &exec);        \
        u##n enabled = (expression);                                                               \
        write_scalar(wave, &instruction->result, b);                                               \
        write_scalar(wave, &exec, enabled);                                                        \
        wave->sgprs[SCC] = enabled != 0;                                                           \
    }                                                                                              \
    OPERATION(name, name, TYPE_u##n, {TYPE_u##n})

#define LOGIC(stem, n, expression)                                                                 \
    TESTED(s_##stem##_b##n, u##n, u##n, u##n, expression);                                         \
    SAVE_EXEC(s_##stem##_saveexec_b##n, n, expression)

#define WIDTH(b) bit_field(b, 16, 7)

#define BIT_OPERATIONS(n)                                                                          \
    SCALAR(s_mov_b##n, u##n, u##n, none, a);                                                       \
    UPDATE(s_cmov_b##n, u##n, u##n, scc ? a : b);                                                  \
    SCALAR(s_cselect_b##n, u##n, u##n, u##n, scc ? a : b);                                         \
    TESTED(s_not_b##n, u##n, u##n, none, ~a);                                                      \
    LOGIC(and, n, (a & b));                                                                        \
    LOGIC(or, n, a | b);                                                                           \
    LOGIC(xor, n, a ^ b);                                                                          \
    LOGIC(nand, n, ~(a & b));                                                                      \
    LOGIC(nor, n, ~(a | b));                                                                       \
    LOGIC(xnor, n, ~(a ^ b));                                                                      \
    LOGIC(andn2, n, (a & ~b));                                                                     \
    LOGIC(orn2, n, a | ~b);                                                                        \
    ALIAS(s_and_not1_b##n, s_andn2_b##n);                                                          \
    ALIAS(s_or_not1_b##n, s_orn2_b##n);                                                            \
    ALIAS(s_and_not1_saveexec_b##n, s_andn2_saveexec_b##n);                                        \
    ALIAS(s_or_not1_saveexec_b##n, s_orn2_saveexec_b##n);                                          \
    TESTED(s_lshl_b##n, u##n, u##n, u32, a << b % (n));                                            \
    TESTED(s_lshr_b##n, u##n, u##n, u32, a >> b % (n));                                            \
    TESTED(s_ashr_i##n, i##n, i##n, u32, a >> b % (n));                                            \
    SCALAR(s_bfm_b##n, u##n, u32, u32, low_bits(a % (n)) << b % (n));                              \
    TESTED(s_bfe_u##n, u##n, u##n, u32, a >> b % (n) & low_bits(WIDTH(b)));                        \
    TESTED(s_bfe_i##n, i##n, i##n, u32, sign_extend(a >> b % (n), MIN(WIDTH(b), n)));              \
    SCALAR(s_brev_b##n, u##n, u##n, none, __builtin_bitreverse##n(a));                             \
    TESTED(s_bcnt0_i32_b##n, u32, u##n, none, __builtin_popcountll((u##n) ~a));                    \
    TESTED(s_bcnt1_i32_b##n, u32, u##n, none, __builtin_popcountll(a));                            \
    SCALAR(s_ff0_i32_b##n, u32, u##n, none, first_set_bit((u##n) ~a));                             \
    SCALAR(s_ff1_i32_b##n, u32, u##n, none, first_set_bit(a));                                     \
    SCALAR(s_flbit_i32_b##n, u32, u##n, none, leading_zeros(a, n));                                \
    ALIAS(s_ctz_i32_b##n, s_ff1_i32_b##n);                                                         \
    ALIAS(s_clz_i32_u##n, s_flbit_i32_b##n);                                                       \
    UPDATE(s_bitset0_b##n, u##n, u32, (b & ~((u##n)1 << a % (n))));                                \
    UPDATE(s_bitset1_b##n, u##n, u32, b | (u##n)1 << a % (n));                                     \
    SCALAR(s_bitcmp0_b##n, none, u##n, u32, scc = !(a >> b % (n) & 1));                            \
    SCALAR(s_bitcmp1_b##n, none, u##n, u32, scc = a >> b % (n) & 1)

BIT_OPERATIONS(32);
BIT_OPERATIONS(64);
SCALAR(s_flbit_i32, u32, i32, none, leading_sign_bits(a, 32));
SCALAR(s_flbit_i32_i64, u32, i64, none, leading_sign_bits(a, 64));
ALIAS(s_cls_i32, s_flbit_i32);
ALIAS(s_cls_i32_i64, s_flbit_i32_i64);

#define COMPARE(name, A, B) SCALAR(name, none, A, B, scc = RELATION(a, b) & instruction->condition)

COMPARE(s_cmp_i32, i32, i32);
COMPARE(s_cmp_u32, u32, u32);
COMPARE(s_cmp_u64, u64, u64);
COMPARE(s_cmpk_i32, i32, i16);
COMPARE(s_cmpk_u32, u32, u16);

static struct operand indexed(const struct wave *wave, struct operand operand) {
    uint64_t place = (uint64_t)operand.place + wave->sgprs[M0];
    unsigned granted = MIN(wave->dispatch->kernel->sgprs, VCC);
    if (place + operand.count > granted)
        gpu_fault("s%lu is beyond the %u SGPRs that the descriptor grants", place, granted);
    operand.place = place;
    return operand;
}

static void move_indexed(struct wave *wave, const struct instruction *instruction) {
    struct operand from = instruction->sources[0], to = instruction->result;
    struct operand *moved = instruction->operation->traits & INDEXES_SOURCE ? &from : &to;
    *moved = indexed(wave, *moved);
    write_scalar(wave, &to, read_scalar(wave, &from));
}

OPERATION(s_movrels_b32, move_indexed, TYPE_u32, {TYPE_u32}, INDEXES_SOURCE);
OPERATION(s_movrels_b64, move_indexed, TYPE_u64, {TYPE_u64}, INDEXES_SOURCE);
OPERATION(s_movreld_b32, move_indexed, TYPE_u32, {TYPE_u32}, INDEXES_RESULT);
OPERATION(s_movreld_b64, move_indexed, TYPE_u64, {TYPE_u64}, INDEXES_RESULT);
