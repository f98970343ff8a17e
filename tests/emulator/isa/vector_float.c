/* The vector unit's floating point. Where a GPU approximates, as it does reciprocals, roots and
 * logarithms, these give the host's result, which is within the error that the GPU is allowed. */

#include <float.h>
#include <tgmath.h>

#include "isa/vector.h"

ALLOW_HARDWARE_ARITHMETIC

/* Of the two zeros, the negative one is the smaller. A NaN loses to a number. */
#define MINIMUM(a, b) ((a) < (b) || isnan(b) || ((a) == (b) && signbit(a)) ? (a) : (b))
#define MAXIMUM(a, b) ((a) > (b) || isnan(b) || ((a) == (b) && !signbit(a)) ? (a) : (b))

/* The bit of v_cmp_class's mask that stands for a value. */
static u32 class_bit(u64 bits, unsigned width, unsigned fraction_width) {
    enum { SIGNALLING_NAN = 0, QUIET_NAN = 1, NEGATIVE_ZERO = 5, POSITIVE_ZERO = 6 };
    u64 fraction = bits & low_bits(fraction_width);
    u64 exponent = (bits & low_bits(width - 1)) >> fraction_width;
    bool is_finite = exponent != low_bits(width - 1 - fraction_width);
    if (!is_finite && fraction)
        return fraction >> (fraction_width - 1) ? QUIET_NAN : SIGNALLING_NAN;
    /* Denormal, normal and infinite values lie outwards from the zeros. */
    u32 distance = !is_finite ? 3 : exponent ? 2 : fraction != 0;
    return bits >> (width - 1) & 1 ? NEGATIVE_ZERO - distance : POSITIVE_ZERO + distance;
}

static double mantissa(double value) {
    return frexp(value, &(int){0});
}

static int exponent_of(double value) {
    int exponent;
    frexp(value, &exponent);
    return isfinite(value) ? exponent : 0;
}

/* `W` is the type in which the host computes. */
#define ARITHMETIC(n, W, fraction_width)                                                           \
    COMPARE(f##n);                                                                                 \
    LANEWISE_WITH(WRITES_MASK, v_cmp_class_f##n, none, u##n, u32, none,                            \
                  flag = b >> class_bit(a, n, fraction_width) & 1);                                \
    BINARY(v_add_f##n, f##n, a + b);                                                               \
    BINARY(v_mul_f##n, f##n, (a * b));                                                             \
    TERNARY(v_fma_f##n, f##n, fma((W)a, (W)b, (W)c));                                              \
    LANEWISE_WITH(READS_RESULT, v_fmac_f##n, f##n, f##n, f##n, f##n, fma((W)a, (W)b, (W)c));       \
    BINARY(v_min_f##n, f##n, MINIMUM((W)a, (W)b));                                                 \
    BINARY(v_max_f##n, f##n, MAXIMUM((W)a, (W)b));                                                 \
    UNARY(v_trunc_f##n, f##n, trunc((W)a));                                                        \
    UNARY(v_floor_f##n, f##n, floor((W)a));                                                        \
    UNARY(v_ceil_f##n, f##n, ceil((W)a));                                                          \
    UNARY(v_rndne_f##n, f##n, rint((W)a));                                                         \
    UNARY(v_rcp_f##n, f##n, 1 / a);                                                                \
    UNARY(v_sqrt_f##n, f##n, sqrt((W)a));                                                          \
    UNARY(v_rsq_f##n, f##n, 1 / sqrt((double)a));                                                  \
    UNARY(v_frexp_mant_f##n, f##n, mantissa(a));                                                   \
    TERNARY(v_div_fixup_f##n, f##n, c / b)

ARITHMETIC(16, double, 10);
ARITHMETIC(32, float, 23);
ARITHMETIC(64, double, 52);

/* A division is a fixed sequence that scales its operands, refines a reciprocal, and ends with
 * v_div_fixup, whose result is the correctly rounded quotient. Ours computes that from the
 * operands, which it is given again, so nothing needs scaling. */
#define DIVISION(T)                                                                                \
    LANEWISE_WITH(WRITES_MASK, v_div_scale_##T, T, T, T, T, a);                                    \
    ALIAS(v_div_fmas_##T, v_fma_##T)

DIVISION(f32);
DIVISION(f64);

#define NARROW_ARITHMETIC(T)                                                                       \
    BINARY(v_sub_##T, T, a - b);                                                                   \
    BINARY(v_subrev_##T, T, b - a);                                                                \
    ALIAS(v_fmaak_##T, v_fma_##T);                                                                 \
    ALIAS(v_fmamk_##T, v_fma_##T);                                                                 \
    UNARY(v_exp_##T, T, exp2((double)a));                                                          \
    UNARY(v_log_##T, T, log2((double)a));                                                          \
    UNARY(v_sin_##T, T, sin(2 * M_PI * remainder((double)a, 1)));                                  \
    UNARY(v_cos_##T, T, cos(2 * M_PI * remainder((double)a, 1)))

NARROW_ARITHMETIC(f16);
NARROW_ARITHMETIC(f32);
ALIAS(v_rcp_iflag_f32, v_rcp_f32);

static f32 minimum(f32 a, f32 b) {
    return MINIMUM(a, b);
}

static f32 maximum(f32 a, f32 b) {
    return MAXIMUM(a, b);
}

static f32 median(f32 a, f32 b, f32 c) {
    if (isnan(a) || isnan(b) || isnan(c))
        return minimum(minimum(a, b), c);
    return maximum(minimum(a, b), minimum(maximum(a, b), c));
}

TERNARY(v_min3_f32, f32, minimum(minimum(a, b), c));
TERNARY(v_max3_f32, f32, maximum(maximum(a, b), c));
TERNARY(v_minmax_f32, f32, maximum(minimum(a, b), c));
TERNARY(v_maxmin_f32, f32, minimum(maximum(a, b), c));
TERNARY(v_med3_f32, f32, median(a, b, c));

static f32 flushed(f32 value) {
    return fabs(value) < FLT_MIN ? copysign(0.0f, value) : value;
}

/* Unlike an FMA, it rounds the product, and never keeps a denormal. */
static f32 multiply_add(f32 a, f32 b, f32 c) {
    return flushed(flushed(flushed(a) * flushed(b)) + flushed(c));
}

TERNARY(v_mad_f32, f32, multiply_add(a, b, c));
LANEWISE_WITH(READS_RESULT, v_mac_f32, f32, f32, f32, f32, multiply_add(a, b, c));
ALIAS(v_madak_f32, v_mad_f32);
ALIAS(v_madmk_f32, v_mad_f32);

UNARY(v_fract_f32, f32, MIN(1 - FLT_EPSILON / 2, a - floor(a)));
UNARY(v_fract_f64, f64, MIN(1 - DBL_EPSILON / 2, a - floor(a)));
LANEWISE(v_ldexp_f16, f16, f16, i16, none, ldexp((double)a, b));
LANEWISE(v_ldexp_f32, f32, f32, i32, none, ldexp(a, b));
LANEWISE(v_ldexp_f64, f64, f64, i32, none, ldexp(a, b));
CONVERT(v_frexp_exp_i32_f32, i32, f32, exponent_of(a));
CONVERT(v_frexp_exp_i32_f64, i32, f64, exponent_of(a));

/* A conversion to an integer saturates, and takes a NaN to 0. */
static double within(double value, double least, double most) {
    return isnan(value) ? 0 : MIN(MAX(value, least), most);
}

#define CONVERSIONS(F, I, least, most)                                                             \
    CONVERT(v_cvt_##F##_##I, F, I, a);                                                             \
    CONVERT(v_cvt_##I##_##F, I, F, within(a, least, most))

CONVERSIONS(f16, i16, INT16_MIN, INT16_MAX);
CONVERSIONS(f16, u16, 0, UINT16_MAX);
CONVERSIONS(f32, i32, INT32_MIN, INT32_MAX);
CONVERSIONS(f32, u32, 0, UINT32_MAX);
CONVERSIONS(f64, i32, INT32_MIN, INT32_MAX);
CONVERSIONS(f64, u32, 0, UINT32_MAX);
CONVERT(v_cvt_f16_f32, f16, f32, a);
CONVERT(v_cvt_f32_f16, f32, f16, a);
CONVERT(v_cvt_f32_f64, f32, f64, a);
CONVERT(v_cvt_f64_f32, f64, f32, a);
CONVERT(v_cvt_f32_ubyte0, f32, u32, bit_field(a, 0, 8));
CONVERT(v_cvt_f32_ubyte1, f32, u32, bit_field(a, 8, 8));
CONVERT(v_cvt_f32_ubyte2, f32, u32, bit_field(a, 16, 8));
CONVERT(v_cvt_f32_ubyte3, f32, u32, bit_field(a, 24, 8));
LANEWISE(v_pack_b32_f16, u32, f16, f16, none,
         REINTERPRET(u16, f16, a) | (u32)REINTERPRET(u16, f16, b) << 16);
