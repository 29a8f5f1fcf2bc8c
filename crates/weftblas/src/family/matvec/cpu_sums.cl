// The two ways in which a CPU multiplies a block of A by x. `count` is at most WORK.

// The dot products of `count` rows over `cols`.
INLINE void sum_rows(const Matrix *m, global const T *a, const Vector *v, global const T *x, long row,
                     const int count, Span cols, ACC *totals) {
    const Span plain = plain_cols(m, cols, row, count);
    UNROLL for (int w = 0; w < count; w++) totals[w] = ZERO;
    FOR_BLOCKS(block, plain, BLOCK_TERMS * WIDE) {
        Lanes sums[WORK];
        UNROLL for (int w = 0; w < count; w++) sums[w] = 0;
        for (long col = block.first; col < block.end; col += WIDE) {
            const Lanes factors = wide_entries(v, x, col);
            UNROLL for (int w = 0; w < count; w++) {
                const Lanes values = load_wide(a + offset_of(m, row + w, col), m->col, CONTIGUOUS);
                sums[w] = wide_multiply_add(values, factors, sums[w]);
            }
        }
        UNROLL for (int w = 0; w < count; w++) totals[w] += wide_total(sums[w]);
    }
    for (int w = 0; w < count; w++) {
        const Span all = around(cols, row + w, reach_below(m), reach_above(m));
        ACC total = totals[w];
        FOR_REST(col, all, plain) total = multiply_add(element(m, a, row + w, col), entry(v, x, col), total);
        totals[w] = total;
    }
}

// Adds `count` columns to the sums of `rows`.
INLINE void add_columns(const Matrix *m, global const T *a, const Vector *v, global const T *x, Span rows,
                        long col, const int count, ACC *sums) {
    const Span plain = plain_rows(m, rows, col, count);
    ACC factors[WORK];
    UNROLL for (int w = 0; w < count; w++) factors[w] = entry(v, x, col + w);
    for (long row = plain.first; row < plain.end; row += WIDE) {
        REAL *own = (REAL *)(sums + (row - rows.first));
        Lanes sum = WITH_LANES(vload)(0, own);
        UNROLL for (int w = 0; w < count; w++) {
            const Lanes values = load_wide(a + offset_of(m, row, col + w), m->row, CONTIGUOUS);
            sum = wide_multiply_add(values, spread(factors[w]), sum);
        }
        WITH_LANES(vstore)(sum, 0, own);
    }
    for (int w = 0; w < count; w++) {
        const Span all = around(rows, col + w, reach_above(m), reach_below(m));
        FOR_REST(row, all, plain) {
            sums[row - rows.first] = multiply_add(element(m, a, row, col + w), factors[w], sums[row - rows.first]);
        }
    }
}
