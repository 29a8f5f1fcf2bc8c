// `kind` is an Activation's number, or 0 for none. Complex numbers and integers have none.
INLINE FINAL activate(const uint kind, FINAL value) {
#if !IS_COMPLEX && IS_SCALED == IS_QUADS
    if (kind == 1) value = value < 0 ? 0 : value;
    if (kind == 2) {
        // The result has long underflowed here, and -inf would give inf * 0.
        value = value < -64 ? -64 : value;
        // 1 + erf(x) would cancel for negative x.
        const FINAL root_half = sqrt((FINAL)0.5f);
        value *= 0.5f * erfc(-value * root_half);
    }
#endif
    return value;
}

