// Vectors of LANES real numbers, read and written at any element of memory.

typedef PASTE(REAL_, LANES) Lanes;

#define PARTS (IS_COMPLEX ? 2 : 1)
#define WITH_LANES(name) PASTE(name, LANES)
#define ROLLED _Pragma("unroll 1")

// A hint that `address` will soon be read. OpenCL's own prefetch() does nothing on most CPUs.
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define EXPECT(address) __builtin_prefetch((const void *)(size_t)(address))
#else
#define EXPECT(address)
#endif

#if ACC_DTYPE == F32 || ACC_DTYPE == C32
INLINE Lanes from_bf16_lanes(WITH_LANES(ushort) bits) {
    return WITH_LANES(as_float)(WITH_LANES(convert_uint)(bits) << 16);
}

INLINE WITH_LANES(ushort) to_bf16_lanes(Lanes values) {
    const WITH_LANES(uint) bits = WITH_LANES(as_uint)(values);
    return WITH_LANES(convert_ushort)((values != values ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}
#endif

// The next LANES numbers of type `dtype`, where a complex element counts as two.
INLINE Lanes load_lanes(global const void *from, const int dtype) {
#if ACC_DTYPE == F32 || ACC_DTYPE == C32
    if (dtype == F16) return WITH_LANES(vload_half)(0, (global const half *)from);
    if (dtype == BF16) return from_bf16_lanes(WITH_LANES(vload)(0, (global const ushort *)from));
#endif
    return WITH_LANES(vload)(0, (global const REAL *)from);
}

INLINE void store_lanes(global void *to, Lanes values, const int dtype) {
#if ACC_DTYPE == F32 || ACC_DTYPE == C32
    if (dtype == F16) PASTE(WITH_LANES(vstore_half), _rte)(values, 0, (global half *)to);
    else if (dtype == BF16) WITH_LANES(vstore)(to_bf16_lanes(values), 0, (global ushort *)to);
    else
#endif
    WITH_LANES(vstore)(values, 0, (global REAL *)to);
}

#if IS_COMPLEX
// The two parts of each complex number, exchanged.
INLINE Lanes exchange_parts(Lanes z) {
    Lanes exchanged;
    exchanged.even = z.odd;
    exchanged.odd = z.even;
    return exchanged;
}

INLINE Lanes repeat_pair(REAL real, REAL imag) {
    Lanes pairs;
    pairs.even = real;
    pairs.odd = imag;
    return pairs;
}

INLINE Lanes scale_lanes(ACC factor, Lanes z) {
    return factor.y == 0 ? factor.x * z : factor.x * z + repeat_pair(-factor.y, factor.y) * exchange_parts(z);
}
#else
INLINE Lanes scale_lanes(ACC factor, Lanes x) { return factor * x; }
#endif

