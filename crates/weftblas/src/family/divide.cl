// Division by a pivot, for substitution.

#if IS_DOUBLE
#define EXTREME 0x1p500
#else
#define EXTREME 0x1p60f
#endif

// A division with its slow part done in advance, off the chain from one entry to the next:
// z / pivot = z (real - i imag) / divisor.
typedef struct { REAL real, imag, divisor, inverse; } Pivot;

// Scaled by a power of two, so that the inverse is finite wherever the pivot is not zero.
INLINE Pivot prepare(ACC pivot) {
#if IS_COMPLEX
    const bool is_flat = fabs(pivot.x) >= fabs(pivot.y);
    const REAL size = fabs(is_flat ? pivot.x : pivot.y);
#else
    const REAL size = fabs(pivot);
#endif
    const REAL factor = size < 1 / EXTREME ? EXTREME : size > EXTREME ? 1 / EXTREME : 1;
    pivot *= factor;
#if IS_COMPLEX
    // Smith's division, which squares nothing.
    const ACC turn = is_flat ? (ACC)(1, pivot.y / pivot.x) : (ACC)(pivot.x / pivot.y, 1);
    const REAL divisor = fma(pivot.x, turn.x, pivot.y * turn.y);
    const Pivot prepared = {factor * turn.x, factor * turn.y, divisor, 1 / divisor};
#else
    const Pivot prepared = {factor, 0, pivot, 1 / pivot};
#endif
    return prepared;
}

// One correction makes a quotient such as 21 / 7 exact.
INLINE REAL quotient(REAL dividend, Pivot pivot) {
    const REAL rough = dividend * pivot.inverse;
    const REAL corrected = fma(fma(-rough, pivot.divisor, dividend), pivot.inverse, rough);
    return isfinite(corrected) ? corrected : rough;
}

INLINE ACC divide(ACC z, Pivot pivot) {
#if IS_COMPLEX
    const ACC turned = multiply_add(z, (ACC)(pivot.real, -pivot.imag), ZERO);
    return (ACC)(quotient(turned.x, pivot), quotient(turned.y, pivot));
#else
    return quotient(z * pivot.real, pivot);
#endif
}

