/* The vector unit's moves, and its operations on integers and bits. */

#include "isa/vector.h"

ALLOW_HARDWARE_ARITHMETIC

UNARY(v_mov_b16, u16, a);
UNARY(v_mov_b32, u32, a);
UNARY(v_mov_b64, u64, a);
ALIAS(v_accvgpr_read_b32, v_mov_b32);
ALIAS(v_accvgpr_write_b32, v_mov_b32);
ALIAS(v_accvgpr_mov_b32, v_mov_b32);
LANEWISE_WITH(INDEXES_SOURCE, v_movrels_b32, u32, u32, none, none, a);
LANEWISE_WITH(INDEXES_RESULT, v_movreld_b32, u32, u32, none, none, a);
LANEWISE(v_cndmask_b16, u16, u16, u16, bit, c ? b : a);
LANEWISE(v_cndmask_b32, u32, u32, u32, bit, c ? b : a);
CONVERT(v_cvt_u32_u16, u32, u16, a);
CONVERT(v_cvt_i32_i16, i32, i16, a);

#define SATURATED(value, least, most) MIN(MAX(value, (i64)(least)), (i64)(most))

#define ARITHMETIC(n)                                                                              \
    BINARY(v_add_u##n, u##n, a + b);                                                               \
    BINARY(v_sub_u##n, u##n, a - b);                                                               \
    BINARY(v_subrev_u##n, u##n, b - a);                                                            \
    BINARY(v_add_u##n##_clamp, u##n, a + MIN(b, (u##n) ~a));                                       \
    BINARY(v_sub_u##n##_clamp, u##n, a - MIN(a, b));                                               \
    BINARY(v_subrev_u##n##_clamp, u##n, b - MIN(a, b));                                            \
    LANEWISE_WITH(KEEPS_HIGH_HALF, v_add_i##n, i##n, i##n, i##n, none, a + b);                     \
    LANEWISE_WITH(KEEPS_HIGH_HALF, v_sub_i##n, i##n, i##n, i##n, none, a - b);                     \
    LANEWISE_WITH(KEEPS_HIGH_HALF, v_add_i##n##_clamp, i##n, i##n, i##n, none,                     \
                  SATURATED((i64)a + b, INT##n##_MIN, INT##n##_MAX));                              \
    LANEWISE_WITH(KEEPS_HIGH_HALF, v_sub_i##n##_clamp, i##n, i##n, i##n, none,                     \
                  SATURATED((i64)a - b, INT##n##_MIN, INT##n##_MAX));                              \
    ALIAS(v_add_nc_u##n, v_add_u##n);                                                              \
    ALIAS(v_sub_nc_u##n, v_sub_u##n);                                                              \
    ALIAS(v_add_nc_i##n, v_add_i##n);                                                              \
    ALIAS(v_sub_nc_i##n, v_sub_i##n);                                                              \
    BINARY(v_mul_lo_u##n, u##n, (a * b));                                                          \
    UNARY(v_not_b##n, u##n, ~a);                                                                   \
    BINARY(v_and_b##n, u##n, (a & b));                                                             \
    BINARY(v_or_b##n, u##n, a | b);                                                                \
    BINARY(v_xor_b##n, u##n, a ^ b);                                                               \
    BINARY(v_lshlrev_b##n, u##n, b << a % (n));                                                    \
    BINARY(v_lshrrev_b##n, u##n, b >> a % (n));                                                    \
    LANEWISE(v_ashrrev_i##n, i##n, u##n, i##n, none, b >> a % (n))

ARITHMETIC(16);
ARITHMETIC(32);
ALIAS(v_subrev_nc_u32, v_subrev_u32);

#define ORDERING(T)                                                                                \
    COMPARE(T);                                                                                    \
    BINARY(v_min_##T, T, MIN(a, b));                                                               \
    BINARY(v_max_##T, T, MAX(a, b));                                                               \
    TERNARY(v_min3_##T, T, MIN(MIN(a, b), c));                                                     \
    TERNARY(v_max3_##T, T, MAX(MAX(a, b), c));                                                     \
    TERNARY(v_med3_##T, T, MAX(MIN(a, b), MIN(MAX(a, b), c)))

ORDERING(u16);
ORDERING(i16);
ORDERING(u32);
ORDERING(i32);
COMPARE(u64);
COMPARE(i64);
TERNARY(v_minmax_u32, u32, MAX(MIN(a, b), c));
TERNARY(v_minmax_i32, i32, MAX(MIN(a, b), c));
TERNARY(v_maxmin_u32, u32, MIN(MAX(a, b), c));
TERNARY(v_maxmin_i32, i32, MIN(MAX(a, b), c));

#define CARRYING(name, C, expression) LANEWISE_WITH(WRITES_MASK, name, u32, u32, u32, C, expression)

CARRYING(v_add_co_u32, none, (flag = a + b < a, a + b));
CARRYING(v_sub_co_u32, none, (flag = a < b, a - b));
CARRYING(v_subrev_co_u32, none, (flag = b < a, b - a));
CARRYING(v_addc_co_u32, bit, (flag = c ? a + b + 1 <= a : a + b < a, a + b + !!c));
CARRYING(v_subb_co_u32, bit, (flag = c ? a <= b : a < b, a - b - !!c));
CARRYING(v_subbrev_co_u32, bit, (flag = c ? b <= a : b < a, b - a - !!c));
ALIAS(v_add_co_ci_u32, v_addc_co_u32);
ALIAS(v_sub_co_ci_u32, v_subb_co_u32);
ALIAS(v_subrev_co_ci_u32, v_subbrev_co_u32);

#define U24(value) ((u64)((value) & 0xffffff))
#define I24(value) ((i64)((i32)((value) << 8) >> 8))

BINARY(v_mul_hi_u32, u32, ((u64)a * b) >> 32);
BINARY(v_mul_hi_i32, i32, ((i64)a * b) >> 32);
BINARY(v_mul_u32_u24, u32, U24(a) * U24(b));
BINARY(v_mul_i32_i24, u32, I24(a) * I24(b));
BINARY(v_mul_hi_u32_u24, u32, U24(a) * U24(b) >> 32);
BINARY(v_mul_hi_i32_i24, u32, I24(a) * I24(b) >> 32);
TERNARY(v_mad_u32_u24, u32, U24(a) * U24(b) + c);
TERNARY(v_mad_i32_i24, u32, I24(a) * I24(b) + c);
TERNARY(v_mad_u16, u16, (a * b) + c);
ALIAS(v_mad_i16, v_mad_u16);
LANEWISE(v_mad_legacy_u16, u16, u16, u16, u16, (a * b) + c);
ALIAS(v_mad_legacy_i16, v_mad_legacy_u16);
LANEWISE(v_mad_u32_u16, u32, u16, u16, u32, ((u32)a * b) + c);
LANEWISE(v_mad_i32_i16, i32, i16, i16, i32, (a * b) + c);
LANEWISE_WITH(WRITES_MASK, v_mad_u64_u32, u64, u32, u32, u64,
              (flag = ((u64)a * b) + c < c, ((u64)a * b) + c));
LANEWISE_WITH(WRITES_MASK, v_mad_i64_i32, i64, i32, i32, i64,
              (flag = ((__int128)a * b) + c < 0, ((i64)a * b) + c));
TERNARY(v_sad_u32, u32, MAX(a, b) - MIN(a, b) + c);

TERNARY(v_add3_u32, u32, a + b + c);
TERNARY(v_xad_u32, u32, (a ^ b) + c);
TERNARY(v_lshl_add_u32, u32, (a << b % 32) + c);
TERNARY(v_add_lshl_u32, u32, (a + b) << c % 32);
TERNARY(v_lshl_or_b32, u32, a << b % 32 | c);
TERNARY(v_and_or_b32, u32, (a & b) | c);
TERNARY(v_or3_b32, u32, a | b | c);
TERNARY(v_xor3_b32, u32, a ^ b ^ c);
BINARY(v_xnor_b32, u32, ~(a ^ b));
LANEWISE(v_lshl_add_u64, u64, u64, u32, u64, (a << b % 8) + c);
LANEWISE(v_lshlrev_b64, u64, u32, u64, none, b << a % 64);
LANEWISE(v_lshrrev_b64, u64, u32, u64, none, b >> a % 64);
LANEWISE(v_ashrrev_i64, i64, u32, i64, none, b >> a % 64);

TERNARY(v_bfe_u32, u32, a >> b % 32 & ((1u << c % 32) - 1));
LANEWISE(v_bfe_i32, i32, i32, u32, u32, sign_extend(a >> b % 32, c % 32));
TERNARY(v_bfi_b32, u32, (a & b) | (~a & c));
BINARY(v_bfm_b32, u32, ((1u << a % 32) - 1) << b % 32);
TERNARY(v_alignbit_b32, u32, ((u64)a << 32 | b) >> c % 32);
TERNARY(v_alignbyte_b32, u32, ((u64)a << 32 | b) >> c % 4 * 8);
UNARY(v_bfrev_b32, u32, __builtin_bitreverse32(a));
BINARY(v_bcnt_u32_b32, u32, __builtin_popcount(a) + b);
UNARY(v_ffbl_b32, u32, first_set_bit(a));
UNARY(v_ffbh_u32, u32, leading_zeros(a, 32));
UNARY(v_ffbh_i32, i32, leading_sign_bits(a, 32));
ALIAS(v_ctz_i32_b32, v_ffbl_b32);
ALIAS(v_clz_i32_u32, v_ffbh_u32);
ALIAS(v_cls_i32, v_ffbh_i32);
BINARY(v_mbcnt_lo_u32_b32, u32, __builtin_popcount(a &low_bits(lane)) + b);
BINARY(v_mbcnt_hi_u32_b32, u32, __builtin_popcount(a &low_bits(lane) >> 32) + b);
BINARY(v_cvt_pk_u16_u32, u32, MIN(a, UINT16_MAX) | MIN(b, UINT16_MAX) << 16);
BINARY(v_cvt_pk_i16_i32, i32,
       (u16)SATURATED(a, INT16_MIN, INT16_MAX) | (u16)SATURATED(b, INT16_MIN, INT16_MAX) << 16);

/* A selector from 0 to 7 picks a byte, 8 to 11 the sign of a halfword, 12 zero, and more ones. */
static u32 permute_bytes(u64 bytes, u32 selectors) {
    u32 result = 0;
    for (unsigned i = 0; i < 32; i += 8) {
        u32 selector = bit_field(selectors, i, 8), byte = selector == 12 ? 0 : 0xff;
        if (selector < 8)
            byte = bit_field(bytes, 8 * selector, 8);
        else if (selector < 12)
            byte = 0xff * bit_field(bytes, 16 * (selector - 8) + 15, 1);
        result |= byte << i;
    }
    return result;
}

TERNARY(v_perm_b32, u32, permute_bytes((u64)a << 32 | b, c));

/* LLVM forms these from sums of products of bytes or halfwords. */
static u32 dot_product(u32 a, u32 b, unsigned bits, bool is_signed) {
    u32 sum = 0;
    for (unsigned i = 0; i < 32; i += bits)
        sum += is_signed ? sign_extend(a >> i, bits) * sign_extend(b >> i, bits)
                         : bit_field(a, i, bits) * bit_field(b, i, bits);
    return sum;
}

TERNARY(v_dot4_u32_u8, u32, dot_product(a, b, 8, false) + c);
TERNARY(v_dot4_i32_i8, u32, dot_product(a, b, 8, true) + c);
TERNARY(v_dot2_u32_u16, u32, dot_product(a, b, 16, false) + c);
TERNARY(v_dot2_i32_i16, u32, dot_product(a, b, 16, true) + c);
LANEWISE_WITH(READS_RESULT, v_dot4c_i32_i8, u32, u32, u32, u32, dot_product(a, b, 8, true) + c);
