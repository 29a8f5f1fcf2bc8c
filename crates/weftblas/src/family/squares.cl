// What a CPU's kernels need to copy a matrix in squares of LANES x LANES elements.

// The real or the imaginary parts of the next LANES elements.
INLINE Lanes load_part(global const void *from, const int part, const int dtype) {
    const Lanes low = load_lanes(from, dtype);
    if (!IS_COMPLEX) return low;
    const Lanes high = load_lanes((global const REAL *)from + LANES, dtype);
    return part ? (Lanes)(low.odd, high.odd) : (Lanes)(low.even, high.even);
}

INLINE void transpose(Lanes *square) {
    UNROLL for (int round = 1; round < LANES; round *= 2) {
        Lanes dealt[LANES];
        UNROLL for (int i = 0; i < LANES / 2; i++) {
            dealt[i] = (Lanes)(square[2 * i].even, square[2 * i + 1].even);
            dealt[i + LANES / 2] = (Lanes)(square[2 * i].odd, square[2 * i + 1].odd);
        }
        UNROLL for (int i = 0; i < LANES; i++) square[i] = dealt[i];
    }
}
