// LU with partial pivoting on a panel, with ROWS rows in each work-item's registers. Rows do not
// move: each keeps the number of the place that swaps would have taken it to. If the panel has
// several parts, a later launch swaps them.

INLINE int swapped(int place, int j, int other) { return place == j ? other : place == other ? j : place; }

// What the team's first work-item notes: where the next pivot goes, and the first column that had none.
typedef struct { global uint *pivot; int bad; bool is_kept; } Record;

// Takes the chosen row out of those below it.
INLINE void eliminate(ACC (*x)[WIDTH], int *places, const Panel *p, Record *record, Choice choice, const int base, int j) {
    // Below a zero pivot all is zero already.
    const bool is_bad = is_zero(choice.line[base]);
    const Pivot pivot = prepare(is_bad ? ONE : choice.line[base]);
    UNROLL for (int i = 0; i < ROWS; i++) {
        places[i] = swapped(places[i], j, choice.place);
        const ACC multiplier = places[i] > j ? divide(x[i][base], pivot) : ZERO;
        update_and_rotate(x[i], base, places[i] > j ? multiplier : x[i][base], -multiplier, choice.line);
    }
    if (record->is_kept) *record->pivot = p->first + choice.place;
    record->pivot += p->side.row;
    record->bad = is_bad ? min(record->bad, j) : record->bad;
}

// A STEPPED launch eliminates column `next` - 1, and offers a row for column `next`.
TEAM_KERNEL lu_panel(const Panel p, global T *a, global uint *pivots, global uint *status, global Board *board, const int next) {
    local Shared shared ALIGNED;
    const Seat seat = find_seat(p.batch, p.parts);
    const int columns = min(p.rows, p.cols), skipped = STEPPED ? max(next - 1, 0) : 0;
    const int top = seat.part * ROWS * TEAM + seat.lane;
    Record record = {pivots + PLACE(p.side, seat.member, skipped, 0), WIDTH, seat.is_present && seat.part == 0 && seat.lane == 0};

    ACC x[ROWS][WIDTH];
    int places[ROWS];
    UNROLL for (int i = 0; i < ROWS; i++) {
        const int row = top + i * TEAM, stored = seat.is_present && row < p.rows ? p.cols - skipped : 0;
        places[i] = row < p.rows ? row : -1;
        load_row(x[i], a + PLACE(p.a, seat.member, row, skipped), p.a.col, stored);
    }

#if STEPPED
    for (int j = 0; j < skipped; j++) {
        const int place = pivots[PLACE(p.side, seat.member, j, 0)] - p.first;
        UNROLL for (int i = 0; i < ROWS; i++) places[i] = swapped(places[i], j, place);
    }
    // A loop of at most one turn: compilers for CPUs are surer of barriers there than in a branch.
    ROLLED for (int j = skipped; j < next; j++) eliminate(x, places, &p, &record, agree(board, &shared, &p, seat, j), 0, j);
    const Candidate best = search(&shared, seat, x, places, 0, next);
    if (next < columns) offer(board, &shared, &p, seat, next, best);
    UNROLL for (int i = 0; i < ROWS; i++) {
        const int row = top + i * TEAM, stored = next > 0 && row < p.rows ? p.cols - skipped : 0;
        store_row(a + PLACE(p.a, seat.member, row, skipped), afresh(p.a.col, p.parts), stored, x[i], WIDTH - 1);
    }
#else
#define ELIMINATE(base, steps) ROLLED for (int j = base; j < base + steps; j++) \
    eliminate(x, places, &p, &record, choose(&shared, board, &p, seat, x, places, base, j), base, j)
    IN_PHASES(columns, x, ELIMINATE);
    barrier(CLK_GLOBAL_MEM_FENCE);
    UNROLL for (int i = 0; i < ROWS; i++) {
        const int row = CHAINED ? top + i * TEAM : places[i], stored = seat.is_present && places[i] >= 0 ? p.cols : 0;
        store_row(a + PLACE(p.a, seat.member, row, 0), afresh(p.a.col, p.parts), stored, x[i], 0);
    }
#endif
    if (record.is_kept) report_panel(&p, seat, status, skipped, record.bad);
}
