// Types and arithmetic for every kernel.
//
//   T     an element in memory; the halves are kept as bits
//   OUT   an output element
//   ACC   the type of arithmetic, and REAL that of its parts
//   FINAL what a sum is scaled and activated in: ACC, unless integers become floating-point numbers
//   T_n, OUT_n, ACC_n   vectors of n such elements, for aligned loads and stores
//
// The table of element types defines the _DTYPE, _BYTES, _IS_HALF, _PART and _TYPES of each.

#define DTYPE T_DTYPE
#define IS_HALF T_IS_HALF
#define IS_QUADS (DTYPE == I8x4)
#define IS_SCALED (IS_QUADS && OUT_DTYPE != I32 && OUT_DTYPE != I16)

// Mesa inlines everything itself. If Clang does so first, structs and arrays stay in memory.
#ifdef MESA
#define INLINE static inline
#else
#define INLINE static inline __attribute__((always_inline))
#endif
#define UNROLL _Pragma("unroll")
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define PASTE_EXPANDED(a, b) a##b
#define PASTE(a, b) PASTE_EXPANDED(a, b)

// For a kernel that needs many registers. Intel's GPUs that have this extension may otherwise run
// 32 work-items in a thread, each with half as many, even if that spills.
#ifdef cl_intel_subgroup_2d_block_io
#define MANY_REGISTERS __attribute__((intel_reqd_sub_group_size(16)))
#else
#define MANY_REGISTERS
#endif

// n elements, moved as one vector (.all) and used one by one (.at). n must expand to a literal.
#define RUN(type, n) union { PASTE(type##_, n) all; type at[n]; }

// The same where they must stay in registers, which under Mesa a union does not. The vector is read
// with JOINED and written with SPLIT. For Oclgrind, a union may become a 128-bit integer, which it lacks.
#if defined(MESA) || defined(OCLGRIND)
#define HELD_RUN(type, n) struct { type at[n]; }
#define JOINED(type, n, run) ((PASTE(type##_, n))(PASTE(JOIN_, n)((run).at, 0)))
#define SPLIT(type, n, run, vector) do { const PASTE(type##_, n) all = vector; PASTE(SPLIT_, n)((run).at, 0, all); } while (0)
#define JOIN_1(at, i) at[i]
#define JOIN_2(at, i) JOIN_1(at, i), JOIN_1(at, i + 1)
#define JOIN_4(at, i) JOIN_2(at, i), JOIN_2(at, i + 2)
#define JOIN_8(at, i) JOIN_4(at, i), JOIN_4(at, i + 4)
#define SPLIT_1(at, i, all) at[i] = all
#define SPLIT_2(at, i, all) SPLIT_1(at, i, all.lo), SPLIT_1(at, i + 1, all.hi)
#define SPLIT_4(at, i, all) SPLIT_2(at, i, all.lo), SPLIT_2(at, i + 2, all.hi)
#define SPLIT_8(at, i, all) SPLIT_4(at, i, all.lo), SPLIT_4(at, i + 4, all.hi)
#else
#define HELD_RUN(type, n) union { PASTE(type##_, n) all; type at[n]; }
#define JOINED(type, n, run) run.all
#define SPLIT(type, n, run, vector) run.all = vector
#endif

#define REAL_TYPES(name, part) \
    typedef part name; typedef part name##_1; typedef part##2 name##_2; \
    typedef part##4 name##_4; typedef part##8 name##_8; typedef part##16 name##_16;
#define COMPLEX_TYPES(name, part) \
    typedef part##2 name; typedef part##2 name##_1; typedef part##4 name##_2; \
    typedef part##8 name##_4; typedef part##16 name##_8;

#if IS_DOUBLE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#define EXPAND_REAL_TYPES(name, part) REAL_TYPES(name, part)
EXPAND_REAL_TYPES(REAL, ACC_PART)
T_TYPES
OUT_TYPES
ACC_TYPES
#if IS_SCALED
typedef float FINAL;
#else
typedef ACC FINAL;
#endif

#if (IS_HALF && DTYPE != F16 && DTYPE != BF16) || (OUT_IS_HALF && OUT_DTYPE != F16 && OUT_DTYPE != BF16)
#error this type needs its own conversions below
#elif IS_HALF || OUT_IS_HALF
INLINE float from_half(ushort bits, const int dtype) {
    return dtype == BF16 ? as_float((uint)bits << 16) : vload_half(0, (const half *)&bits);
}

// Rounds to nearest, ties to even.
INLINE ushort to_half(float value, const int dtype) {
    if (dtype == BF16) {
        const uint bits = as_uint(value);
        return (isnan(value) ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    }
    ushort bits;
    vstore_half_rte(value, 0, (half *)&bits);
    return bits;
}
#endif

#if IS_HALF
#define widen(element) from_half(element, DTYPE)
#define narrow(value) to_half(value, DTYPE)
#else
#define widen(element) (element)
#define narrow(value) (value)
#endif

#if OUT_IS_HALF
#define widen_out(element) from_half(element, OUT_DTYPE)
#define narrow_out(value) to_half(value, OUT_DTYPE)
#else
#define widen_out(element) (element)
#define narrow_out(value) (value)
#endif

#define ZERO ((ACC)(0))

// A device that lacks the instruction emulates fma(), many times more slowly.
#if defined(NO_FMA) && !IS_DOUBLE
#define FMA(a, b, sum) ((a) * (b) + (sum))
#else
#define FMA fma
#endif

#if IS_COMPLEX
INLINE ACC from_real(REAL x) { return (ACC)(x, 0); }
INLINE bool is_zero(ACC z) { return z.x == 0 && z.y == 0; }
INLINE ACC conjugate_if(bool wanted, ACC z) { return (ACC)(z.x, wanted ? -z.y : z.y); }

INLINE ACC multiply_add(ACC a, ACC b, ACC sum) {
    return (ACC)(FMA(-a.y, b.y, FMA(a.x, b.x, sum.x)), FMA(a.y, b.x, FMA(a.x, b.y, sum.y)));
}

// A real factor scales each part alone, so that 1 * (inf, 0) does not gain a NaN.
INLINE ACC scale(ACC factor, ACC z) {
    return factor.y == 0 ? factor.x * z : multiply_add(factor, z, ZERO);
}
#elif ACC_DTYPE == I32
#define from_real(x) (x)
#define is_zero(x) ((x) == 0)
#define conjugate_if(wanted, x) (x)
#define scale(factor, x) ((factor) * (x))
#else
INLINE ACC from_real(REAL x) { return x; }
INLINE bool is_zero(ACC x) { return x == 0; }
INLINE ACC conjugate_if(bool wanted, ACC x) { return x; }
INLINE ACC multiply_add(ACC a, ACC b, ACC sum) { return FMA(a, b, sum); }
INLINE ACC scale(ACC factor, ACC x) { return factor * x; }
#endif

