// What the lines of the table of operations call.

#define truth(condition) ((condition) ? (W)NUMBER(1) : (W)NUMBER(0))

#if IS_INTEGER
// Signed overflow is undefined in C, and wraps here.
#define wrapping(a, operator, b) ((V)((Unsigned)(a) operator (Unsigned)(b)))
#define is_minus_one(a) (IS_SIGNED && (a) == (V)-1)
#define shifts_out(count) ((Unsigned)(count) >= 8 * sizeof(V))

INLINE V floor_quotient(V a, V b) {
    if (b == 0 || is_minus_one(b)) return wrapping(a, *, b);
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

INLINE V floor_remainder(V a, V b) {
    if (b == 0 || is_minus_one(b)) return 0;
    const V rest = a % b;
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

INLINE V power(V base, V exponent) {
    if (exponent < 0 && base != 1 && !is_minus_one(base)) return 0;
    Unsigned result = 1, square = base;
    for (Unsigned left = exponent; left; left >>= 1, square *= square)
        if (left & 1) result *= square;
    return result;
}
#endif

#if IS_REAL || IS_COMPLEX
#if IS_DOUBLE
#define LN_2 M_LN2
#define LOG2_E M_LOG2E
#define LOG10_E M_LOG10E
#define HALF_PI M_PI_2
#else
#define LN_2 M_LN2_F
#define LOG2_E M_LOG2E_F
#define LOG10_E M_LOG10E_F
#define HALF_PI M_PI_2_F
#endif
#endif

#if IS_REAL
#if IS_DOUBLE || ON_CPU
#define quotient(a, b) ((a) / (b))
#define square_root(a) sqrt(a)
#else
// A GPU's float quotients and roots may be 3 ulp off. One correction makes 21 / 7 exact.
INLINE W corrected(W rough, W residual, W slope) {
    const W better = rough + residual / slope;
    return residual != 0 && isfinite(better) ? better : rough;
}

INLINE W quotient(W a, W b) {
    const W rough = a / b;
    return corrected(rough, fma(-rough, b, a), b);
}

INLINE W square_root(W a) {
    const W rough = sqrt(a);
    return corrected(rough, fma(-rough, rough, a), 2 * rough);
}
#endif

INLINE W floor_remainder(W a, W b) {
    const W rest = isinf(b) && isfinite(a) ? a : fmod(a, b);
    return rest == 0 ? copysign((W)0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

// From the exact remainder: floor(1 / 0.1) would be 10, though 0.1 is a little over a tenth.
INLINE W floor_quotient(W a, W b) {
    const W rest = fmod(a, b), plain = quotient(a, b);
    const W whole = rint(quotient(a - rest, b)) - truth(rest != 0 && (rest < 0) != (b < 0));
    return !isfinite(plain) || isinf(b) ? plain : whole == 0 ? copysign((W)0, plain) : whole;
}

INLINE W log_add_exp(W a, W b) {
    return a == b ? a + LN_2 : (a > b ? a : b) + log1p(exp(-fabs(a - b)));
}
#endif
