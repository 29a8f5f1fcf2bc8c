// Scales a block's lines, rounds them to integers, and writes those modulo each modulus as signed bytes.
//
// A work-item takes every eighth of 128 steps, and writes them side by side. That permutes the sum, but alike
// in both operands; and reads then come in whole sectors, whichever way the operand is stored.

// The weights of a number's upper two limbs; what takes off its bias and adds 128; and 2^39 / modulus.
typedef struct { uint modulus, middle, high, offset, reciprocal; } Reducer;

typedef struct {
    Strides input;
    ulong exponents, residues, plane;
    uint lines, depth, pitch, steps, moduli, bits;
    Reducer reducers[16];
} Reduction;

// 2^62 plus the nearest integer to a double times 2^shift, which is below 2^62 in size.
INLINE ulong biased_integer(ulong bits, int shift) {
    const int exponent = bits >> 52 & 0x7ff;
    const ulong digits = exponent ? (bits << 11 | 1UL << 63) >> 1 : 0;
    const ulong size = ((digits >> clamp(61 + 1023 - exponent - shift, 0, 63)) + 1) >> 1;
    return (1UL << 62) + ((long)bits < 0 ? -size : size);
}

kernel void emulation_reduce(const Reduction r, global const ulong *restrict input, global uint *restrict workspace) {
    const uint id = get_global_id(0), lane = id % 8, step = id / 256 % r.steps, line = id / 256 / r.steps * 32 + id / 8 % 32;
    if (line >= r.lines) return;
    const int shift = r.bits - (int)workspace[r.exponents + line];
    input += r.input.offset + line * r.input.row;

    uint low[16], middle[16], high[16];
    UNROLL for (uint i = 0; i < 16; i++) {
        const uint at = 128 * step + 8 * i + lane;
        const ulong bits = input[min(at, r.depth - 1) * r.input.col], number = biased_integer(at < r.depth ? bits : 0, shift);
        low[i] = number & 0x1fffff, middle[i] = number >> 21 & 0x1fffff, high[i] = number >> 42;
    }
    global uint *to = workspace + r.residues + line * r.pitch + 32 * step + 4 * lane;
    UNROLL for (int place = 0; place < 16; place++, to += r.plane) {
        if (place >= r.moduli) continue;
        const Reducer by = r.reducers[place];
        uint quads[4] = {0};
        UNROLL for (int i = 0; i < 16; i++) {
            const uint folded = low[i] + by.offset + middle[i] * by.middle + high[i] * by.high;
            quads[i / 4] += (folded - (mul_hi(folded, by.reciprocal) >> 7) * by.modulus) << i % 4 * 8;
        }
        *(global uint4 *)to = (uint4)(quads[0], quads[1], quads[2], quads[3]) ^ 0x80808080;
    }
}
