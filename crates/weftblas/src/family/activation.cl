// `kind` is an Activation's number, or 0 for none. Complex numbers have none.
INLINE ACC activate(const uint kind, ACC value) {
#if !IS_COMPLEX
    if (kind == 1) value = value < 0 ? 0 : value;
    if (kind == 2) {
        // The result has long underflowed here, and -inf would give inf * 0.
        value = value < -64 ? -64 : value;
        // 1 + erf(x) would cancel for negative x.
        const REAL root_half = sqrt((REAL)0.5f);
        value *= 0.5f * erfc(-value * root_half);
    }
#endif
    return value;
}

