// Puts each element of a block's product together from its residues, exactly, in 128 bits; scales it back; and
// adds it to C. A work-item takes two rows, whose residues are one word.

// A number in words from the lowest on, and its share of the moduli's product in units of 2^-18.
typedef struct { uint words[4], fraction; } Weight;

typedef struct {
    Strides c, bias;
    double alpha, beta;
    uint rows, cols, row_exponents, col_exponents, products, pitch, plane, moduli, bits, activates;
    // Of a triangle: 1 if it is the lower, -1 if the upper; and row minus column at the block's corner.
    int slope, skew;
    Weight weights[17];
    uint unused;
} Combination;

// Each word's sum keeps its carries until the end.
typedef struct { ulong first, second, third; uint fourth, fraction; } Total;

INLINE void add_weighted(Total *total, uint factor, const Weight *weight) {
    total->first += (ulong)factor * weight->words[0];
    total->second += (ulong)factor * weight->words[1];
    total->third += (ulong)factor * weight->words[2];
    total->fourth += factor * weight->words[3];
    total->fraction += factor * weight->fraction;
}

INLINE double as_number(Total total) {
    total.second += total.first >> 32;
    total.third += total.second >> 32;
    ulong low = upsample((uint)total.second, (uint)total.first), high = total.third + ((ulong)total.fourth << 32);
    const bool is_negative = (long)high < 0;
    if (is_negative) high = ~high + (low == 0), low = -low;
    const double size = fma((double)high, 0x1p64, (double)low);
    return is_negative ? -size : size;
}

kernel void emulation_combine(const Combination s, global double *restrict c, global const double *restrict bias,
                              global const uint *restrict workspace) {
    const uint id = get_global_id(0), first_row = id % s.pitch * 2, col = id / s.pitch;
    if (first_row >= s.rows || col >= s.cols) return;
    uint pairs[16];
    // The weights of moduli that are not in use are 0.
    UNROLL for (uint i = 0; i < 16; i++) pairs[i] = workspace[s.products + id + min(i, s.moduli - 1) * s.plane];

    UNROLL for (uint side = 0; side < 2; side++) {
        const uint row = first_row + side;
        if (row >= s.rows || s.slope * (s.skew + (int)row - (int)col) < 0) continue;
        Total total = {0};
        UNROLL for (int i = 0; i < 16; i++) add_weighted(&total, pairs[i] >> 16 * side & 0xffff, &s.weights[i]);
        add_weighted(&total, (total.fraction + (1 << 17)) >> 18, &s.weights[16]);

        const int exponent = workspace[s.row_exponents + row] + workspace[s.col_exponents + col] - 2 * s.bits;
        global double *to = c + s.c.offset + row * s.c.row + col * s.c.col;
        double value = s.alpha * ldexp(as_number(total), exponent);
        if (as_ulong(s.beta) << 1) value += s.beta * *to;
        if (bias) value += bias[s.bias.offset + row * s.bias.row + col * s.bias.col];
        *to = s.activates ? activate(ACTIVATION, value) : value;
    }
}
