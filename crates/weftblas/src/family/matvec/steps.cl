// The main loop of `dots` and `columns`, which define the two kinds of step.

#define NO_RUN ZERO_RUN(g->tile)

// Adds the work-item's columns from `col` on that lie within `left` of it.
INLINE void add_step(const MatVec *g, global const T *a, global const T *x, const long *rows, long col,
                     int left, ACC *sums);

// The same where the step meets the diagonal or the band's edge.
INLINE void add_edge_step(const MatVec *g, global const T *a, global const T *x, const long *rows, long col,
                          long end, ACC *sums);

// In each step, the work-item starts `own` columns in, or `edge_own` where it takes them one by one.
INLINE void add_piece(const MatVec *g, const Piece *piece, global const T *a, global const T *x,
                      const long *rows, const int step, int own, int edge_own, ACC *sums) {
    const long end = piece->end_col;
    long col = piece->first_col;
    a += MEMBER(g->a, piece->member);
    x += MEMBER(g->x, piece->member);
#if PARTIAL
    for (; col < end; col += step) {
        if (col + step <= end && is_plain(&g->a, piece->row, piece->rows, col, step)) {
            add_step(g, a, x, rows, col + own, step, sums);
        } else {
            add_edge_step(g, a, x, rows, col + edge_own, end, sums);
        }
    }
#else
    _Pragma("unroll 1") for (; col + step <= end; col += step) add_step(g, a, x, rows, col + own, step, sums);
    if (col < end) add_step(g, a, x, rows, col + own, (int)(end - col) - own, sums);
#endif
}
