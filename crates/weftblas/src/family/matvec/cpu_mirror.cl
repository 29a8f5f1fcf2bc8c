// y = A x on a CPU for a symmetric or Hermitian A, reading each stored element once. The work-groups
// take turns at TURN columns, and each keeps partial sums for all of y.

#define TURN 64

INLINE void add_both_ways(const MatVec *g, global const T *a, global const T *x, long col, const int count,
                          global ACC *sums) {
    const bool conjugates = STRUCTURE == HERMITIAN;
    const Span rows = {0, g->rows}, plain = plain_rows(&g->a, rows, col, count);
    ACC factors[WORK], totals[WORK];
    UNROLL for (int w = 0; w < count; w++) {
        factors[w] = entry(&g->x, x, col + w);
        totals[w] = ZERO;
    }
    FOR_BLOCKS(block, plain, BLOCK_TERMS * WIDE) {
        Lanes mirrored[WORK];
        UNROLL for (int w = 0; w < count; w++) mirrored[w] = 0;
        for (long row = block.first; row < block.end; row += WIDE) {
            // The sum of conj(a) x is the conjugate of that of a conj(x).
            const Lanes row_factors = wide_conjugate_if(conjugates, wide_entries(&g->x, x, row));
            Lanes sum = WITH_LANES(vload)(0, (global REAL *)(sums + row));
            UNROLL for (int w = 0; w < count; w++) {
                const Lanes values = load_wide(a + offset_of(&g->a, row, col + w), g->a.row, CONTIGUOUS);
                sum = wide_multiply_add(values, spread(factors[w]), sum);
                mirrored[w] = wide_multiply_add(values, row_factors, mirrored[w]);
            }
            WITH_LANES(vstore)(sum, 0, (global REAL *)(sums + row));
        }
        UNROLL for (int w = 0; w < count; w++) totals[w] += conjugate_if(conjugates, wide_total(mirrored[w]));
    }
    for (int w = 0; w < count; w++) {
        const Span all = around(rows, col + w, g->a.above, g->a.below);
        ACC total = totals[w];
        FOR_REST(row, all, plain) {
            const ACC value = element(&g->a, a, row, col + w);
            sums[row] = multiply_add(value, factors[w], sums[row]);
            if (row != col + w) total = multiply_add(conjugate_if(conjugates, value), entry(&g->x, x, row), total);
        }
        sums[col + w] += total;
    }
}

CPU_KERNEL matvec_cpu_mirror(MATVEC_ARGUMENTS) {
    const long group = get_group_id(0), member = group / g.splits;
    a += MEMBER(g.a, member);
    x += MEMBER(g.x, member);
    global ACC *sums = partials + group * g.rows;
    for (long row = 0; row < g.rows; row++) sums[row] = ZERO;
    for (long first = group % g.splits * TURN; first < g.cols; first += g.splits * TURN) {
        const long end = min(first + TURN, g.cols);
        long col = first;
        for (; col + WORK <= end; col += WORK) add_both_ways(&g, a, x, col, WORK, sums);
        for (; col < end; col++) add_both_ways(&g, a, x, col, 1, sums);
    }
}
