// y = A x where A's columns are contiguous: a team spans the tile, and teams take turns at columns.

#define TILE (LANES * OWN)
#define RUNS (OWN / RUN_LENGTH)
#define STEP (TEAMS * AHEAD)

// All loads come before their first use.
INLINE void add_step(const MatVec *g, global const T *a, global const T *x, const long *rows, long col,
                     int left, ACC *sums) {
    Run runs[AHEAD][RUNS];
    ACC factors[AHEAD];
    UNROLL for (int c = 0; c < AHEAD; c++) {
        const bool inside = c * TEAMS < left;
        UNROLL for (int r = 0; r < RUNS; r++) {
            SET_RUN(runs[c][r], inside ? stream_run(a + offset_of(&g->a, rows[r], col + c * TEAMS)) : NO_RUN);
        }
        factors[c] = inside ? entry(&g->x, x, col + c * TEAMS) : ZERO;
    }
    UNROLL for (int c = 0; c < AHEAD; c++) {
        UNROLL for (int i = 0; i < OWN; i++) {
            sums[i] = multiply_add(widen(runs[c][i / RUN_LENGTH].at[i % RUN_LENGTH]), factors[c], sums[i]);
        }
    }
}

INLINE void add_edge_step(const MatVec *g, global const T *a, global const T *x, const long *rows, long first,
                          long end, ACC *sums) {
    _Pragma("unroll 4") for (int c = 0; c < AHEAD; c++) {
        const long col = first + c * TEAMS;
        const ACC factor = col < end ? entry(&g->x, x, col) : ZERO;
        UNROLL for (int i = 0; i < OWN; i++) {
            const long row = rows[i / RUN_LENGTH] + i % RUN_LENGTH;
            const bool counts = col < end && is_nonzero(&g->a, row, col);
            const ACC value = counts ? element(&g->a, a, row, col) : ZERO;
            sums[i] = multiply_add(value, counts ? factor : ZERO, sums[i]);
        }
    }
}

GROUP_KERNEL matvec_columns(MATVEC_ARGUMENTS) {
    const int item = get_local_id(0), lane = item % LANES, team = item / LANES;
    const Piece piece = find_piece(&g);

    long rows[RUNS];
    ACC sums[OWN];
    // Runs past the end repeat the last one.
    UNROLL for (int r = 0; r < RUNS; r++) rows[r] = piece.row + min(OWN_ROW(lane, r * RUN_LENGTH), piece.rows - RUN_LENGTH);
    UNROLL for (int i = 0; i < OWN; i++) sums[i] = ZERO;
    add_piece(&g, &piece, a, x, rows, STEP, team, team, sums);

    local ACC table[TABLE_SIZE(TILE, TEAMS)];
    UNROLL for (int i = 0; i < OWN; i++) PART(table, TILE, team, OWN_ROW(lane, i)) = sums[i];
    fold(table, TILE, TEAMS);
    for (int index = item; index < piece.rows; index += THREADS) {
        emit(&g, &piece, alpha, beta, y, partials, index, folded_total(table, TILE, TEAMS, index));
    }
}
