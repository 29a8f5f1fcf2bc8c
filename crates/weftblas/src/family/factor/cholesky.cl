// Cholesky's method on a panel, with ROWS rows in each work-item's registers. Every part factors
// the diagonal block for itself, beside its share of the rows below, so parts exchange nothing.

TEAM_KERNEL cholesky_panel(const Panel p, global T *a, global T *diagonal, global uint *status) {
    // Two lines in turn, so that a step needs one barrier.
    local ACC lines[2][TEAMS][LINE] ALIGNED;
    local REAL roots[TEAMS][WIDTH], inverses[TEAMS][WIDTH];
    const Seat seat = find_seat(p.batch, p.parts);
    const bool leads = seat.is_present && seat.part == 0;

    ACC x[ROWS][WIDTH];
    int rows[ROWS];
    UNROLL for (int i = 0; i < ROWS; i++) {
        const int slot = i * TEAM + seat.lane;
        rows[i] = slot < p.cols ? slot : slot + seat.part * (TEAM * ROWS - p.cols);
        const int stored = seat.is_present && rows[i] < p.rows ? min(p.cols, rows[i] + 1) : 0;
        UNROLL for (int k = 0; k < WIDTH; k++) x[i][k] = k < stored ? a[PLACE(p.a, seat.member, rows[i], k)] : ZERO;
    }

    UNROLL for (int base = 0; base < WIDTH; base += PHASE) {
        if (base >= p.cols) break;
        const int steps = min(p.cols - base, PHASE);
        ROLLED for (int step = 0; step < steps; step++) {
            const int j = base + step;
            local ACC *const line = lines[j % 2][seat.team];
            UNROLL for (int i = 0; i < ROWS; i++) {
                const int slot = i * TEAM + seat.lane;
                const int rotated = slot < base + PHASE ? base + ((slot - j) & (PHASE - 1)) : slot;
                if (slot >= base && slot < WIDTH) line[rotated] = slot < j ? ZERO : conjugate(x[i][base]);
            }
            barrier(CLK_LOCAL_MEM_FENCE);
            const REAL pivot = real_part(line[base]);
            const Pivot prepared = prepare(from_real(pivot > 0 ? pivot : INFINITY));
            if (seat.lane == 0) roots[seat.team][j] = pivot;
            if (leads && seat.lane == 0) report(status + PLACE(p.status, seat.member, 0, 0), p.first + j, !(pivot > 0));
            UNROLL for (int i = 0; i < ROWS; i++) {
                const ACC below = rows[i] > j ? x[i][base] : ZERO;
                update_and_rotate(x[i], base, below, below * prepared.real * -prepared.inverse, line);
            }
        }
        rotate_back(x, base, steps);
    }

    // Square roots are slow, so columns were left unscaled, and now all take theirs side by side.
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int j = seat.lane; j < p.cols; j += TEAM) {
        const REAL pivot = roots[seat.team][j], root = pivot > 0 ? sqrt(pivot) : pivot;
        roots[seat.team][j] = root;
        inverses[seat.team][j] = pivot > 0 ? 1 / root : 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    // Other parts may not have read the diagonal block yet, so with several it goes elsewhere.
    UNROLL for (int i = 0; i < ROWS; i++) {
        const bool is_below = rows[i] >= p.cols;
        const int stored = (is_below ? seat.is_present && rows[i] < p.rows : leads) ? min(p.cols, rows[i] + 1) : 0;
        global T *const row = is_below ? a + PLACE(p.a, seat.member, rows[i], 0) : diagonal + PLACE(p.side, seat.member, rows[i], 0);
        const long stride = is_below ? p.a.col : p.side.col;
        UNROLL for (int k = 0; k < WIDTH; k++) {
            if (k < stored) row[k * stride] = k == rows[i] ? from_real(roots[seat.team][k]) : x[i][k] * inverses[seat.team][k];
        }
    }
}
