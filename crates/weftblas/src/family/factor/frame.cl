// What the kernels that factor a panel share.

// Columns of a matrix, from the row of their first diagonal element down.
typedef struct {
    // Beside `a` go its pivots, its reflectors' scales or its diagonal block.
    Strides a, side, status;
    long batch;
    // `first` numbers its first column in the matrix. Each member is cut into `parts` of rows.
    int rows, cols, first, parts;
} Panel;

#define PLACE(at, member, i, j) ((at).offset + (member) * (at).batch + (long)(i) * (at).row + (long)(j) * (at).col)
#define ONE from_real(1)

#if IS_COMPLEX
INLINE REAL real_part(ACC z) { return z.x; }
INLINE REAL imaginary_part(ACC z) { return z.y; }
#else
INLINE REAL real_part(ACC x) { return x; }
INLINE REAL imaginary_part(ACC x) { return 0; }
#endif

INLINE ACC conjugate(ACC z) { return conjugate_if(true, z); }

// LAPACK's measure of a pivot. A NaN counts as infinite, so that candidates always have an order.
INLINE REAL pivot_size(ACC z) {
    const REAL size = IS_COMPLEX ? fabs(real_part(z)) + fabs(imaginary_part(z)) : fabs(real_part(z));
    return size == size ? size : INFINITY;
}

// The status is 0, or the first bad column counted from 1. The matrix's first column starts it afresh.
INLINE void report(global uint *status, int column, bool is_bad) {
    if (column == 0 || (is_bad && *status == 0)) *status = is_bad ? column + 1 : 0;
}

#if IS_DOUBLE
enum { BIAS = 1023, EXPONENT_BITS = 11 };
INLINE uint high_word(REAL x) { return as_ulong(x) >> 32; }
INLINE REAL power_of_two(int exponent) { return as_double((ulong)max(exponent + BIAS, 0) << 52); }
#else
enum { BIAS = 127, EXPONENT_BITS = 8 };
INLINE uint high_word(REAL x) { return as_uint(x); }
INLINE REAL power_of_two(int exponent) { return as_float(max(exponent + BIAS, 0) << 23); }
#endif

// The leading bits of the larger part, with no sign. GPUs compare these far sooner than doubles.
INLINE uint rough_size(ACC z) { return max(high_word(real_part(z)) << 1, high_word(imaginary_part(z)) << 1); }

// An exponent near that of a size, whose power of two has a normal inverse.
INLINE int exponent_of_rough(uint size) { return clamp((int)(size >> (32 - EXPONENT_BITS)) - BIAS, 1 - BIAS, BIAS - 1); }
INLINE int exponent_of(REAL size) { return exponent_of_rough(rough_size(from_real(size))); }

// H = I - tau v v*, with v = (1, x inverse), and H* takes (alpha, x) to (beta, 0).
typedef struct { ACC tau, inverse; REAL beta; } Reflector;

// `squares` is the square of x's norm. The caller scales alpha and x so that no square overflows.
INLINE Reflector reflector(ACC alpha, REAL squares) {
    const REAL real = real_part(alpha), imaginary = imaginary_part(alpha);
    const bool is_identity = squares == 0 && imaginary == 0;
    const REAL beta = -copysign(sqrt(real * real + imaginary * imaginary + squares), real);
    // Its size is at least beta's, since their signs are opposite.
    const ACC difference = alpha - from_real(beta);
    const REAL size = real_part(difference);
    const ACC inverse = IS_COMPLEX ? conjugate(difference) / (size * size + imaginary * imaginary) : from_real(1 / size);
    const Reflector made = {is_identity ? ZERO : -difference / beta, is_identity ? ZERO : inverse, is_identity ? real : beta};
    return made;
}
