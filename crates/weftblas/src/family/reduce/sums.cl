// Sums of products, of elements, of absolute values and of squares. WIDE keeps them in f64.

#if WIDE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
REAL_TYPES(NUMBER, double)
#define to_numbers WITH_LANES(convert_double)
#elif IS_DOUBLE
REAL_TYPES(NUMBER, double)
#define to_numbers
#else
REAL_TYPES(NUMBER, float)
#define to_numbers
#endif
typedef PASTE(NUMBER_, LANES) Numbers;

// Blue's method: numbers outside SMALL..LARGE are scaled before they are squared, and summed apart.
// These bounds leave room for 2^47 terms, and make no square subnormal.
#if IS_DOUBLE
#define SMALL 0x1p-500
#define LARGE 0x1p400
#define GROW 0x1p600
#define SHRINK 0x1p-600
#else
#define SMALL 0x1p-50f
#define LARGE 0x1p40f
#define GROW 0x1p90f
#define SHRINK 0x1p-90f
#endif

#define PADDING ((T)(0))

// A real and an imaginary part; for NRM2, the squares of middling, small and large numbers.
typedef NUMBER_4 Partial;
typedef struct { Numbers sums[3]; } State;

INLINE Partial no_partial(void) { return 0; }
INLINE Partial combine(Partial a, Partial b) { return a + b; }

INLINE void begin(State *state) {
    UNROLL for (int i = 0; i < 3; i++) state->sums[i] = 0;
}

// The runs are summed among themselves first, which shortens the chain of dependent additions.
INLINE void absorb(State *state, const Reduce *r, const Bits *x_runs, const Bits *y_runs, int first, const int count) {
    Numbers plain = 0, second = 0, third = 0;
    if (WIDE || r->operation == DOT) {
        EACH_RUN(i, count) {
            const Numbers x = to_numbers(read_run(x_runs[i], r->x_conjugate));
            const Numbers y = to_numbers(read_run(y_runs[i], r->y_conjugate));
            plain += x * y;
#if IS_COMPLEX
            second += x * exchange_parts(y);
#endif
        }
        if (IS_COMPLEX) state->sums[1] += second;
    } else if (r->operation == NRM2) {
        EACH_RUN(i, count) {
            const Numbers x = to_numbers(widen_run(x_runs[i]));
            plain += x * x;
        }
        // In a middling sum nothing overflowed, and what underflowed is below its rounding. No
        // finite f16 has a square outside f32's range.
        if (DTYPE != F16 && !all((plain >= SMALL * SMALL) & (plain <= LARGE * LARGE))) {
            plain = 0;
            EACH_RUN(i, count) {
                const Numbers x = fabs(to_numbers(widen_run(x_runs[i]))), zero = 0;
                const Numbers small = (x < SMALL ? x : zero) * GROW, large = (x > LARGE ? x : zero) * SHRINK;
                const Numbers middling = (x < SMALL) | (x > LARGE) ? zero : x;
                plain += middling * middling;
                second += small * small;
                third += large * large;
            }
            state->sums[1] += second;
            state->sums[2] += third;
        }
    } else {
        EACH_RUN(i, count) {
            const Numbers x = to_numbers(read_run(x_runs[i], r->x_conjugate));
            plain += r->operation == ASUM ? fabs(x) : x;
        }
    }
    state->sums[0] += plain;
}

INLINE Partial fold(const State *state, const Reduce *r, long start) {
    NUMBER even[3], odd[3];
    UNROLL for (int i = 0; i < 3; i++) {
        RUN(NUMBER, LANES) lanes;
        lanes.all = state->sums[i];
        even[i] = odd[i] = 0;
        UNROLL for (int e = 0; e < LANES; e += 2) {
            even[i] += lanes.at[e];
            odd[i] += lanes.at[e + 1];
        }
    }
    if (IS_COMPLEX && r->operation == DOT) return (Partial)(even[0] - odd[0], even[1] + odd[1], 0, 0);
    if (IS_COMPLEX && r->operation == SUM) return (Partial)(even[0], odd[0], 0, 0);
    return (Partial)(even[0] + odd[0], even[1] + odd[1], even[2] + odd[2], 0);
}

#if WIDE
// x, or else whichever of its two neighbours is odd, which cannot be a tie between two halves.
INLINE float round_to_odd(double x) {
    const float nearest = x;
    const uint bits = as_uint(nearest);
    const double size = fabs(nearest);
    return as_float(bits & 1 ? bits : bits + (fabs(x) > size) - (fabs(x) < size));
}
#else
#define round_to_odd(x) (x)
#endif

INLINE void conclude(Partial total, const Reduce *r, ACC addend, global const T *x, global uchar *result) {
    if (r->operation == NRM2) {
        const NUMBER middling = total.x, small = total.y, large = total.z;
        total.x = large > 0 ? sqrt(large + middling * SHRINK * SHRINK) * GROW
                : middling == 0 ? sqrt(small) * SHRINK
                : sqrt(middling + small * SHRINK * SHRINK);
    }
#if WIDE
    total.x += addend;
#endif
#if OUT_IS_HALF
    if (r->format == F16 || r->format == BF16) {
        *(global ushort *)result = to_half(round_to_odd(total.x), r->format);
        return;
    }
#endif
    if (WIDE && r->format == F32) {
        *(global float *)result = total.x;
        return;
    }
    ((global NUMBER *)result)[0] = total.x;
    if (r->format == C32 || r->format == C64) ((global NUMBER *)result)[1] = total.y;
}

