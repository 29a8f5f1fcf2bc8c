// Functions of a complex number. Branch cuts, infinities and NaNs are those of C99's annex G; the
// inverse functions follow Kahan, "Branch cuts for complex elementary functions".

#if IS_COMPLEX
#define pair(x, y) ((V)((REAL)(x), (REAL)(y)))
// Past this, 1 is lost beside a number's square.
#define LARGE ((REAL)0x1p30f)

INLINE V complex_product(V a, V b) { return pair(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }

// Smith's division, which squares nothing.
static V complex_quotient(V a, V b) {
    if (is_zero(b)) return a / fabs(b.x);
    if (fabs(b.x) < fabs(b.y)) {
        a = pair(a.y, -a.x);
        b = pair(b.y, -b.x);
    }
    // Halved near the top of the range, where the sums below would overflow.
    const REAL factor = fabs(b.x) > LARGE && fmax(fabs(a.x), fabs(a.y)) > 1 ? 0.5f : 1;
    a *= factor;
    b *= factor;
    const REAL ratio = b.y / b.x;
    return pair(a.x + a.y * ratio, a.y - a.x * ratio) / (b.x + b.y * ratio);
}

INLINE REAL magnitude(V z) { return isinf(z.x) || isinf(z.y) ? INFINITY : isnan(z.x + z.y) ? NAN : hypot(z.x, z.y); }

static V complex_sign(V z) {
    if (is_zero(z)) return ZERO;
    z /= fmax(fabs(z.x), fabs(z.y));
    return z / magnitude(z);
}

// factor * exp(x) * (cos y, sin y), which may be finite where exp(x) is not.
static V polar(REAL factor, REAL x, REAL y) {
    const V turn = pair(cos(y), sin(y));
    if (!(x > 80)) return factor * exp(x) * turn;
    const REAL root = exp(x / 2);
    return factor * root * turn * root;
}

static V complex_exp(V z) {
    if (z.y == 0) return pair(exp(z.x), z.y);
    if (isinf(z.x) && !isfinite(z.y)) return z.x < 0 ? ZERO : pair(z.x, NAN);
    return polar(1, z.x, z.y);
}

static V complex_expm1(V z) {
    if (z.y == 0) return pair(z.x == 0 ? 0 : expm1(z.x), z.y);
    const V whole = complex_exp(z);
    if (!(fabs(z.x) < 1)) return pair(whole.x - 1, whole.y);
    const REAL sine = sin(z.y / 2);
    return pair(expm1(z.x) * cos(z.y) - 2 * sine * sine, whole.y);
}

static REAL log_magnitude(V z) {
    const REAL most = fmax(fabs(z.x), fabs(z.y)), least = fmin(fabs(z.x), fabs(z.y));
    if (most > 0.5f && most < 2 && !isnan(z.x + z.y)) return log1p(fma(least, least, (most - 1) * (most + 1))) / 2;
    return most > LARGE ? log(magnitude(z / 2)) + LN_2 : log(magnitude(z));
}

static V complex_log(V z) { return pair(log_magnitude(z), atan2(z.y, z.x)); }

static V complex_log1p(V z) {
    if (!(fabs(z.x) < 0.5f && fabs(z.y) < 0.5f)) return complex_log(pair(1 + z.x, z.y));
    return pair(log1p(fma(z.y, z.y, z.x * (2 + z.x))) / 2, atan2(z.y, 1 + z.x));
}

static V complex_sqrt(V z) {
    if (isinf(z.y)) return pair(INFINITY, z.y);
    if (is_zero(z)) return pair(0, z.y);
    const REAL factor = fmax(fabs(z.x), fabs(z.y)) > 1 ? 0.5f : 2;
    const V scaled = z * (factor * factor);
    const REAL greater = sqrt((fabs(scaled.x) + magnitude(scaled)) / 2) / factor;
    const REAL lesser = fabs(z.y) / (2 * greater);
    return z.x < 0 ? pair(lesser, copysign(greater, z.y)) : pair(greater, copysign(lesser, z.y));
}

static V complex_power(V a, V b) {
    if (b.y == 0 && b.x == rint(b.x) && fabs(b.x) < 100) {
        V result = NUMBER(1);
        for (int left = fabs(b.x); left; left >>= 1, a = complex_product(a, a))
            if (left & 1) result = result.x == 1 && result.y == 0 ? a : complex_product(result, a);
        return b.x < 0 ? complex_quotient(NUMBER(1), result) : result;
    }
    if (is_zero(a)) return b.x > 0 ? ZERO : pair(NAN, NAN);
    return complex_exp(complex_product(b, complex_log(a)));
}

static V complex_sinh(V z) {
    if (z.y == 0) return pair(sinh(z.x), z.y);
    if (!isfinite(z.y) && (z.x == 0 || isinf(z.x))) return pair(z.x, NAN);
    if (fabs(z.x) > 40) return polar(0.5f, fabs(z.x), z.y) * pair(copysign((REAL)1, z.x), 1);
    return pair(sinh(z.x) * cos(z.y), cosh(z.x) * sin(z.y));
}

static V complex_cosh(V z) {
    if (z.y == 0) return pair(cosh(z.x), copysign((REAL)0, z.x) * z.y);
    if (!isfinite(z.y) && (z.x == 0 || isinf(z.x))) return z.x == 0 ? pair(NAN, 0) : pair(INFINITY, NAN);
    if (fabs(z.x) > 40) return polar(0.5f, fabs(z.x), z.y) * pair(1, copysign((REAL)1, z.x));
    return pair(cosh(z.x) * cos(z.y), sinh(z.x) * sin(z.y));
}

static V complex_tanh(V z) {
    if (z.y == 0) return pair(tanh(z.x), z.y);
    const REAL tangent = tan(z.y), secant2 = 1 + tangent * tangent;
    if (z.x == 0) return pair(z.x, tangent);
    if (isinf(z.x)) return pair(copysign((REAL)1, z.x), copysign((REAL)0, z.y));
    if (fabs(z.x) > 20 && isfinite(z.y))
        return pair(copysign((REAL)1, z.x), 4 * tangent / secant2 * exp(-2 * fabs(z.x)));
    const REAL sine = sinh(z.x), divisor = 1 / secant2 + sine * sine;
    return pair(sqrt(1 + sine * sine) * sine, tangent / secant2) / divisor;
}

INLINE bool is_large(V z) { return fabs(z.x) > LARGE || fabs(z.y) > LARGE; }

static V complex_asin(V z) {
    if (z.x == 0) return pair(z.x, asinh(z.y));
    if (is_large(z)) return pair(atan2(z.x, fabs(z.y)), copysign(log_magnitude(z) + LN_2, z.y));
    const V below = complex_sqrt(pair(1 - z.x, -z.y)), above = complex_sqrt(pair(1 + z.x, z.y));
    return pair(atan2(z.x, below.x * above.x - below.y * above.y), asinh(below.x * above.y - below.y * above.x));
}

static V complex_acos(V z) {
    if (z.x == 0) return pair(HALF_PI, -asinh(z.y));
    if (is_large(z)) return pair(atan2(fabs(z.y), z.x), -copysign(log_magnitude(z) + LN_2, z.y));
    const V below = complex_sqrt(pair(1 - z.x, -z.y)), above = complex_sqrt(pair(1 + z.x, z.y));
    return pair(2 * atan2(below.x, above.x), asinh(above.x * below.y - above.y * below.x));
}

static V complex_acosh(V z) {
    const V angle = complex_acos(z);
    return pair(fabs(angle.y), copysign(angle.x, z.y));
}

static V complex_atanh(V z) {
    if (z.x == 0) return pair(z.x, atan(z.y));
    if (is_large(z)) {
        const REAL size = magnitude(z);
        const V inverse = isinf(size) ? copysign(ZERO, z) : z / size / size;
        return pair(inverse.x, isnan(z.y) ? z.y : copysign(HALF_PI, z.y) - inverse.y);
    }
    const REAL x = fabs(z.x), distance = magnitude(pair(1 - x, z.y));
    // Beside the pole, the distance's square could vanish.
    const REAL real = distance < 1 / LARGE ? (LN_2 - log(distance)) / 2 : log1p(4 * x / distance / distance) / 4;
    return pair(copysign(real, z.x), atan2(2 * z.y, (1 - x) * (1 + x) - z.y * z.y) / 2);
}
#endif
