// Cholesky's method on a panel, with ROWS rows in each work-item's registers. Every part factors
// the diagonal block for itself, beside its share of the rows below, so parts exchange nothing.

INLINE void eliminate(ACC (*x)[WIDTH], const int *rows, local ACC (*lines)[TEAMS][LINE], local REAL *pivots, Seat seat, const int base, int steps) {
    ROLLED for (int j = base; j < base + steps; j++) {
        local ACC *const line = lines[j & 1][seat.team];
        UNROLL for (int i = 0; i < ROWS; i++) {
            const int slot = i * TEAM + seat.lane;
            const int rotated = slot < base + PHASE ? base + ((slot - j) & (PHASE - 1)) : slot;
            if (slot >= base && slot < WIDTH) line[rotated] = slot < j ? ZERO : conjugate(x[i][base]);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        const REAL pivot = real_part(line[base]);
        const Pivot prepared = prepare(from_real(pivot > 0 ? pivot : INFINITY));
        if (seat.lane == 0) pivots[j] = pivot;
        UNROLL for (int i = 0; i < ROWS; i++) {
            const ACC below = rows[i] > j ? x[i][base] : ZERO;
            update_and_rotate(x[i], base, below, below * prepared.real * -prepared.inverse, line);
        }
    }
}

TEAM_KERNEL cholesky_panel(const Panel p, global T *a, global T *diagonal, global uint *status) {
    // Two lines in turn, so that a step needs one barrier.
    local ACC lines[2][TEAMS][LINE] ALIGNED;
    local REAL roots[TEAMS][WIDTH] ALIGNED, inverses[TEAMS][WIDTH] ALIGNED;
    local int bad[TEAMS];
    const Seat seat = find_seat(p.batch, p.parts);
    const bool leads = seat.is_present && seat.part == 0;
    if (seat.lane == 0) bad[seat.team] = WIDTH;

    ACC x[ROWS][WIDTH];
    int rows[ROWS];
    UNROLL for (int i = 0; i < ROWS; i++) {
        const int slot = i * TEAM + seat.lane;
        rows[i] = slot < p.cols ? slot : slot + seat.part * (TEAM * ROWS - p.cols);
        const int stored = seat.is_present && rows[i] < p.rows ? min(p.cols, rows[i] + 1) : 0;
        load_row(x[i], a + PLACE(p.a, seat.member, rows[i], 0), p.a.col, stored);
    }

#define ELIMINATE(base, steps) eliminate(x, rows, lines, roots[seat.team], seat, base, steps)
    IN_PHASES(p.cols, x, ELIMINATE);

    // Square roots are slow, so columns were left unscaled, and now all take theirs side by side.
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int j = seat.lane; j < WIDTH; j += TEAM) {
        const REAL pivot = j < p.cols ? roots[seat.team][j] : 1, root = pivot > 0 ? sqrt(pivot) : pivot;
        roots[seat.team][j] = root;
        inverses[seat.team][j] = pivot > 0 ? 1 / root : 0;
        if (!(pivot > 0)) atomic_min(bad + seat.team, j);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (leads && seat.lane == 0) report_panel(&p, seat, status, 0, bad[seat.team]);

    // Other parts may not have read the diagonal block yet, so with several it goes elsewhere.
    UNROLL for (int i = 0; i < ROWS; i++) {
        const bool is_below = rows[i] >= p.cols;
        const int stored = (is_below ? seat.is_present && rows[i] < p.rows : leads) ? min(p.cols, rows[i]) : 0;
        global T *const row = is_below ? a + PLACE(p.a, seat.member, rows[i], 0) : diagonal + PLACE(p.side, seat.member, rows[i], 0);
        const long stride = is_below ? p.a.col : p.side.col;
        UNROLL for (int k = 0; k < WIDTH; k++) x[i][k] *= inverses[seat.team][k];
        store_row(row, stride, stored, x[i], 0);
        if (leads && !is_below) row[rows[i] * stride] = from_real(roots[seat.team][rows[i]]);
    }
}
