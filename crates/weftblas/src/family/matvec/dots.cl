// y = A x where A's rows are contiguous: a team runs along WORK rows, which share its loads of x.

#define TILE (TEAMS * WORK)
#define RUNS (VW * AHEAD / RUN_LENGTH)
#define STRIDE (LANES * RUN_LENGTH)
#define STEP (RUNS * STRIDE)

INLINE RunBits load_x(const Vector *v, global const T *x, long index) {
    if (X_VECTORS) return load_run(x + index);
    Run run;
    UNROLL for (int i = 0; i < RUN_LENGTH; i++) run.at[i] = x[(index + i) * v->step];
    return RUN_BITS(run);
}

// All loads come before their first use.
INLINE void add_step(const MatVec *g, global const T *a, global const T *x, const long *rows, long col,
                     int left, ACC *sums) {
    Run xs[RUNS], runs[RUNS][WORK];
    UNROLL for (int r = 0; r < RUNS; r++) {
        const bool inside = r * STRIDE < left;
        UNROLL for (int w = 0; w < WORK; w++) {
            SET_RUN(runs[r][w], inside ? stream_run(a + offset_of(&g->a, rows[w], col + r * STRIDE)) : NO_RUN);
        }
        SET_RUN(xs[r], inside ? load_x(&g->x, x, col + r * STRIDE) : NO_RUN);
    }
    UNROLL for (int r = 0; r < RUNS; r++) {
        UNROLL for (int i = 0; i < RUN_LENGTH; i++) {
            const ACC factor = conjugate_if(g->x.conjugate, widen(xs[r].at[i]));
            UNROLL for (int w = 0; w < WORK; w++) sums[w] = multiply_add(widen(runs[r][w].at[i]), factor, sums[w]);
        }
    }
}

INLINE void add_edge_step(const MatVec *g, global const T *a, global const T *x, const long *rows, long first,
                          long end, ACC *sums) {
    _Pragma("unroll 4") for (int r = 0; r < VW * AHEAD; r++) {
        const long col = first + r * LANES;
        const ACC factor = col < end ? entry(&g->x, x, col) : ZERO;
        UNROLL for (int w = 0; w < WORK; w++) {
            const bool counts = col < end && is_nonzero(&g->a, rows[w], col);
            const ACC value = counts ? element(&g->a, a, rows[w], col) : ZERO;
            sums[w] = multiply_add(value, counts ? factor : ZERO, sums[w]);
        }
    }
}

GROUP_KERNEL matvec_dots(MATVEC_ARGUMENTS) {
    const int item = get_local_id(0), lane = item % LANES, team = item / LANES;
    const Piece piece = find_piece(&g);

    long rows[WORK];
    ACC sums[WORK];
    UNROLL for (int w = 0; w < WORK; w++) {
        // Rows past the end repeat the last one.
        rows[w] = piece.row + min(w * TEAMS + team, piece.rows - 1);
        sums[w] = ZERO;
    }
    add_piece(&g, &piece, a, x, rows, STEP, lane * RUN_LENGTH, lane, sums);

    local ACC table[TABLE_SIZE(TILE, LANES)];
    UNROLL for (int w = 0; w < WORK; w++) PART(table, TILE, lane, w * TEAMS + team) = sums[w];
    fold(table, TILE, LANES);
    for (int index = item; index < piece.rows; index += THREADS) {
        emit(&g, &piece, alpha, beta, y, partials, index, folded_total(table, TILE, LANES, index));
    }
}
