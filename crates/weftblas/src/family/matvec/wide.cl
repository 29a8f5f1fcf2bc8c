// Level 2 in vectors of WIDE elements, for kernels that have one work-item a group.

#define CPU_KERNEL kernel __attribute__((reqd_work_group_size(1, 1, 1))) void
#define WIDE (LANES / PARTS)

typedef union { Lanes all; ACC at[WIDE]; } WideParts;

INLINE Lanes load_wide(global const T *first, long step, const bool contiguous) {
    if (contiguous) return load_lanes(first, DTYPE);
    WideParts parts;
    UNROLL for (int i = 0; i < WIDE; i++) parts.at[i] = widen(first[i * step]);
    return parts.all;
}

#if IS_COMPLEX
INLINE Lanes spread(ACC z) { return repeat_pair(z.x, z.y); }
INLINE Lanes wide_conjugate_if(bool wanted, Lanes z) { return wanted ? z * repeat_pair(1, -1) : z; }

INLINE Lanes wide_multiply_add(Lanes a, Lanes b, Lanes sum) {
    Lanes real = b, imag = b;
    real.odd = b.even;
    imag.even = -b.odd;
    return exchange_parts(a) * imag + (a * real + sum);
}
#else
INLINE Lanes spread(ACC x) { return (Lanes)(x); }
INLINE Lanes wide_conjugate_if(bool wanted, Lanes x) { return x; }
INLINE Lanes wide_multiply_add(Lanes a, Lanes b, Lanes sum) { return a * b + sum; }
#endif

INLINE ACC wide_total(Lanes sums) {
#if LANES == 16
    const REAL_4 four = (sums.lo + sums.hi).lo + (sums.lo + sums.hi).hi;
#elif LANES == 8
    const REAL_4 four = sums.lo + sums.hi;
#elif LANES == 4
    const REAL_4 four = sums;
#else
    const REAL_4 four = (REAL_4)(sums, 0, 0);
#endif
    const REAL_2 two = four.lo + four.hi;
#if IS_COMPLEX
    return two;
#else
    return two.x + two.y;
#endif
}

INLINE Lanes wide_entries(const Vector *v, global const T *x, long index) {
    return wide_conjugate_if(v->conjugate, load_wide(x + index * v->step, v->step, v->step == 1));
}

typedef struct { long first, end; } Span;

// The whole vectors that fit in both spans, from the start of what they share.
INLINE Span whole_vectors(Span bounds, long first, long end) {
    Span span;
    span.first = clamp(first, bounds.first, max(bounds.first, bounds.end));
    span.end = span.first + max(min(end, bounds.end) - span.first, 0L) / WIDE * WIDE;
    return span;
}

// Those of `rows` that are plain in all of `count` columns, in whole vectors.
INLINE Span plain_rows(const Matrix *m, Span rows, long col, int count) {
    if (!PARTIAL) return whole_vectors(rows, rows.first, rows.end);
    return whole_vectors(rows, col + count - 1 - highest_plain(m), col + 1 - lowest_plain(m));
}

INLINE Span plain_cols(const Matrix *m, Span cols, long row, int count) {
    if (!PARTIAL) return whole_vectors(cols, cols.first, cols.end);
    return whole_vectors(cols, row + count - 1 + lowest_plain(m), row + 1 + highest_plain(m));
}

// The part of `bounds` from `before` places before `index` to `after` places after it.
INLINE Span around(Span bounds, long index, long before, long after) {
    if (PARTIAL) {
        bounds.first = max(bounds.first, index - before);
        bounds.end = min(bounds.end, index + after + 1);
    }
    return bounds;
}

// Loops over `all` in blocks of `size`.
#define FOR_BLOCKS(block, all, size) \
    for (Span block = {(all).first, (all).first}; (block.end = min(block.first + (size), (all).end)) > block.first; block.first = block.end)

// Loops over what `done`, which is empty or within `all`, leaves of it.
#define FOR_REST(index, all, done) \
    for (long index = (all).first; (index = index == (done).first ? (done).end : index) < (all).end; index++)
