// Elements of any type, in memory and in arithmetic.
//
//   V   the type that a program computes in
//   W   LANES of them, which a CPU computes at once
//
// An operand's *form* says what its elements are and where they come from. A form that is known to
// the compiler costs nothing; with ANY it is a run-time argument, and one program serves all types.

#pragma OPENCL FP_CONTRACT OFF
#if HAS_DOUBLE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define ANY 0xffff
#define ROLLED _Pragma("unroll 1")

#define BOOLEAN 0
#define UNSIGNED 1
#define SIGNED 2
#define FLOATING 3
#define BRAIN 4
#define COMPLEX 5
// Whole bytes, since not every driver can switch on a narrower field.
#define SIZE_OF(form) ((form) & 255)
#define KIND_OF(form) ((form) >> 8 & 255)
#define FORM_OF(kind, size) ((kind) << 8 | (size))
// In place of memory: one number, or each element's own offset.
#define CONSTANT 0x10000
#define POSITION 0x20000

#define IS_BOOLEAN (KIND_OF(COMPUTE) == BOOLEAN)
#define IS_SIGNED (KIND_OF(COMPUTE) == SIGNED)
#define IS_INTEGER (KIND_OF(COMPUTE) == UNSIGNED || IS_SIGNED)
#define IS_REAL (KIND_OF(COMPUTE) == FLOATING)

#if IS_REAL || IS_COMPLEX
typedef ACC V;
#else
#if SIZE_OF(COMPUTE) == 8
#define WORD long
#else
#define WORD int
#endif
typedef PASTE(u, WORD) Unsigned;
#if IS_SIGNED
typedef WORD V;
#else
typedef Unsigned V;
#endif
#endif

#if LANES == 1
typedef V W;
#else
typedef PASTE(REAL_, LANES) W;
#define WITH_LANES(name) PASTE(name, LANES)
#endif

#if IS_COMPLEX
#define NUMBER(x) ((V)((REAL)(x), (REAL)0))
#else
#define NUMBER(x) ((V)(x))
#endif

// Up to 16 bytes as memory holds them, from the low end.
typedef ulong2 Bits;

INLINE Bits load_bits(global const uchar *memory, uint size, long at) {
    switch (size) {
    case 1: return (Bits)(memory[at], 0);
    case 2: return (Bits)(((global const ushort *)memory)[at], 0);
    case 4: return (Bits)(((global const uint *)memory)[at], 0);
    case 8: return (Bits)(((global const ulong *)memory)[at], 0);
    default: return ((global const Bits *)memory)[at];
    }
}

INLINE void store_bits(global uchar *memory, uint size, long at, Bits bits) {
    switch (size) {
    case 1: memory[at] = bits.x; break;
    case 2: ((global ushort *)memory)[at] = bits.x; break;
    case 4: ((global uint *)memory)[at] = bits.x; break;
    case 8: ((global ulong *)memory)[at] = bits.x; break;
    default: ((global Bits *)memory)[at] = bits;
    }
}

INLINE ulong low_bytes(ulong bits, uint size) { return size < 8 ? bits & ((1ul << 8 * size) - 1) : bits; }

INLINE long sign_extended(ulong bits, uint size) {
    return size == 1 ? (char)bits : size == 2 ? (short)bits : size == 4 ? (int)bits : (long)bits;
}

INLINE bool is_nonzero(uint form, Bits bits) {
    const uint size = SIZE_OF(form), kind = KIND_OF(form);
    if (kind == COMPLEX) return (size == 8 ? bits.x & 0x7fffffff7ffffffful : (bits.x | bits.y) << 1) != 0;
    return low_bytes(kind >= FLOATING ? bits.x << 1 : bits.x, size) != 0;
}

// V holds every type that a program is given.
INLINE V decode(uint form, Bits bits) {
    const uint size = SIZE_OF(form);
    switch (KIND_OF(form)) {
    case UNSIGNED: return NUMBER(low_bytes(bits.x, size));
    case SIGNED: return NUMBER(sign_extended(bits.x, size));
#if IS_REAL || IS_COMPLEX
    case BRAIN: return NUMBER(from_half(bits.x, BF16));
    case FLOATING:
#if IS_DOUBLE
        if (size == 8) return NUMBER(as_double(bits.x));
#endif
        return NUMBER(size == 2 ? from_half(bits.x, F16) : as_float((uint)bits.x));
#endif
#if IS_COMPLEX
    case COMPLEX:
#if IS_DOUBLE
        if (size == 16) return as_double2(bits);
#endif
        return (V)((REAL)as_float((uint)bits.x), (REAL)as_float((uint)(bits.x >> 32)));
#endif
    default: return NUMBER((uchar)bits.x != 0);
    }
}

#if IS_DOUBLE
// The odd neighbour is never a tie between two halves, so the half is rounded only once.
INLINE float on_the_way_to_half(double value) {
    const float nearest = value;
    const uint bits = as_uint(nearest);
    const double size = fabs((double)nearest);
    return bits & 1 ? nearest : as_float(bits + (fabs(value) > size) - (fabs(value) < size));
}
#else
#define on_the_way_to_half(value) ((float)(value))
#endif

// An integer keeps its low bits, and a real type the real part.
INLINE Bits encode(uint form, V value) {
#if IS_COMPLEX
    const REAL real = value.x, imag = value.y;
#else
    const V real = value, imag = 0;
#endif
    const uint size = SIZE_OF(form), kind = KIND_OF(form);
    if (kind == BOOLEAN) return (Bits)(real != 0 || imag != 0, 0);
    if (kind < FLOATING) {
#if IS_REAL || IS_COMPLEX
        if (real != real) return (Bits)(0, 0);
        if (real >= 0x1p63f) return (Bits)(kind == SIGNED ? LONG_MAX : real >= 0x1p64f ? ULONG_MAX : (ulong)real, 0);
        return (Bits)(real <= -0x1p63f ? LONG_MIN : (long)real, 0);
#else
        return (Bits)(real, 0);
#endif
    }
    if (size == 2) return (Bits)(to_half(on_the_way_to_half(real), kind == BRAIN ? BF16 : F16), 0);
#if HAS_DOUBLE
    if (size == (kind == COMPLEX ? 16 : 8)) return (Bits)(as_ulong((double)real), as_ulong((double)imag));
#endif
    return (Bits)(as_uint((float)real) | (ulong)as_uint((float)imag) << 32, 0);
}

INLINE V load(global const uchar *memory, uint form, long at) {
    return decode(form, form & POSITION ? (Bits)(at, 0) : load_bits(memory, SIZE_OF(form), at));
}

INLINE void store(global uchar *memory, uint form, long at, V value) {
    store_bits(memory, SIZE_OF(form), at, encode(form, value));
}

#if LANES == 1
#define load_lanes(memory, form, at, stride, count) load(memory, form, at)
#define store_lanes(memory, form, at, stride, count, value) store(memory, form, at, value)
#define first_lanes(count, values, others) (values)
#define lane_of(values, lane) (values)
#else
typedef union { W all; V at[LANES]; } Lanes;

// The first `count` lanes are from memory, and the others 0.
INLINE W load_lanes(global const uchar *memory, uint form, long at, long stride, int count) {
    if (stride == 0) return (W)load(memory, form, at);
    if (stride == 1 && count >= LANES) {
        if (form == COMPUTE) return WITH_LANES(vload)(0, (global const V *)memory + at);
#if !IS_DOUBLE
        if (form == FORM_OF(FLOATING, 2)) return WITH_LANES(vload_half)(0, (global const half *)memory + at);
#endif
        Lanes lanes;
        UNROLL for (int e = 0; e < LANES; e++) lanes.at[e] = load(memory, form, at + e);
        return lanes.all;
    }
    Lanes lanes = {(W)0};
#ifdef DENSE
    // Element-wise kernels have few loads, and can afford to unroll the strided ones too.
    if (count >= LANES) {
#if !IS_DOUBLE
        if (form == FORM_OF(FLOATING, 2)) {
            RUN(OUT, LANES) halves;
            UNROLL for (int e = 0; e < LANES; e++) halves.at[e] = load_bits(memory, 2, at + e * stride).x;
            return WITH_LANES(vload_half)(0, (const half *)&halves);
        }
#endif
        UNROLL for (int e = 0; e < LANES; e++) lanes.at[e] = load(memory, form, at + e * stride);
        return lanes.all;
    }
#endif
    ROLLED for (int e = 0; e < MIN(count, LANES); e++) lanes.at[e] = load(memory, form, at + e * stride);
    return lanes.all;
}

INLINE void store_lanes(global uchar *memory, uint form, long at, long stride, int count, W values) {
    const bool is_whole = stride == 1 && count >= LANES;
    if (is_whole && form == COMPUTE) {
        WITH_LANES(vstore)(values, 0, (global V *)memory + at);
#if !IS_DOUBLE
    } else if (is_whole && form == FORM_OF(FLOATING, 2)) {
        PASTE(WITH_LANES(vstore_half), _rte)(values, 0, (global half *)memory + at);
#endif
    } else if (is_whole) {
        const Lanes lanes = {values};
        UNROLL for (int e = 0; e < LANES; e++) store(memory, form, at + e, lanes.at[e]);
    } else {
        const Lanes lanes = {values};
        ROLLED for (int e = 0; e < MIN(count, LANES); e++) store(memory, form, at + e * stride, lanes.at[e]);
    }
}

INLINE W first_lanes(int count, W values, W others) {
    Lanes numbers;
    UNROLL for (int e = 0; e < LANES; e++) numbers.at[e] = e;
    return numbers.all < (W)count ? values : others;
}

INLINE V lane_of(W values, int lane) {
    const Lanes lanes = {values};
    return lanes.at[lane];
}
#endif
