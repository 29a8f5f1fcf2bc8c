// LU with partial pivoting on a panel, with ROWS rows in each work-item's registers. Rows do not
// move: each keeps the number of the place that swaps would have taken it to.
//
// A panel of several parts agrees on each pivot through scratch memory, and its rows are swapped
// by a later launch. CHAINED parts wait for each other; STEPPED ones take a launch for each column.

typedef struct { REAL size; int place; } Candidate;

// Of equals the first wins, as in LAPACK.
INLINE bool beats(Candidate a, Candidate b) { return a.size > b.size || (a.size == b.size && a.place < b.place); }

INLINE Candidate better(Candidate a, Candidate b) {
    const bool first = beats(a, b);
    const Candidate best = {first ? a.size : b.size, first ? a.place : b.place};
    return best;
}

#define NOBODY {-1, INT_MAX}
// The work-items that shorten a large team's list of candidates.
#define FAN (TEAM >= 256 ? 16 : TEAM >= 64 ? 8 : TEAM == 32 ? 4 : 0)
// Those that read the other parts' offers.
#define READERS MIN(TEAM, 32)

typedef struct {
    ACC lines[TEAMS][LINE];
    Candidate candidates[THREADS], leaders[TEAMS * FAN + 1];
    int holders[READERS];
} Shared;

INLINE Candidate best_of(local const Candidate *list, const int stride, const int count) {
    Candidate best = NOBODY;
    UNROLL for (int i = 0; i < MAX(TEAM / MAX(FAN, 1), FAN); i += 4) {
        if (i >= count) continue;
        local const Candidate *four = list + i * stride;
        best = better(best, better(better(four[0], four[stride]), better(four[2 * stride], four[3 * stride])));
    }
    return best;
}

// Finds the part's best row for column `j`, and leaves it in the team's line.
INLINE Candidate search(local Shared *shared, Seat seat, ACC (*x)[WIDTH], const int *places, const int base, int step, int j) {
    Candidate best = NOBODY;
    UNROLL for (int i = 0; i < ROWS; i++) {
        const Candidate own = {pivot_size(x[i][base]), places[i]};
        if (places[i] >= j) best = better(best, own);
    }
    local Candidate *const all = shared->candidates + seat.team * TEAM;
    all[seat.lane] = best;
    barrier(CLK_LOCAL_MEM_FENCE);
#if FAN
    local Candidate *const leaders = shared->leaders + seat.team * FAN;
    if (seat.lane < FAN) leaders[seat.lane] = best_of(all + seat.lane, FAN, TEAM / FAN);
    barrier(CLK_LOCAL_MEM_FENCE);
    best = best_of(leaders, 1, FAN);
#else
    best = best_of(all, 1, TEAM);
#endif
    UNROLL for (int i = 0; i < ROWS; i++) {
        if (places[i] != best.place) continue;
        UNROLL for (int k = 0; k < WIDTH; k++) {
            if (k >= base) shared->lines[seat.team][k] = k < base + PHASE && k + step >= base + PHASE ? ZERO : x[i][k];
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return best;
}

#if !CHAINED
// Between launches, plain memory does what board.cl does within one.
typedef struct { ACC value; uint tag; } Board;

INLINE void post_tagged(global Board *board, long index, ACC value, uint tag) {
    board[index].value = value;
    board[index].tag = tag;
}

INLINE ACC await_tagged(global const Board *board, long index, bool is_urgent, uint *tag) {
    *tag = board[index].tag;
    return board[index].value;
}
#endif

// A part's offer is its best row, tagged with its place. A chain cannot take a post back.
INLINE long offer_of(const Panel *p, Seat seat, int j, int part) {
    const long round = CHAINED ? seat.member * WIDTH + j : seat.member * 2 + j % 2;
    return (round * p->parts + part) * WIDTH;
}

// A part with no rows left offers zeros from the last place, which lose to any row.
INLINE void offer(global Board *board, local const Shared *shared, const Panel *p, Seat seat, int j, int base, Candidate best) {
    for (int k = seat.lane; k < WIDTH; k += TEAM) {
        post_tagged(board, offer_of(p, seat, j, seat.part) + k, k >= base && best.size >= 0 ? shared->lines[0][k] : ZERO, best.place + 1u);
    }
}

// Leaves the best of all parts' rows in the line, and gives its place. Where there is a work-item
// for every element of every offer, that takes one trip to memory, and otherwise two.
INLINE int agree(global const Board *board, local Shared *shared, const Panel *p, Seat seat, int j, int base) {
    const bool at_once = p->parts <= MIN(TEAM / WIDTH, READERS);
    const int reader = at_once ? seat.lane / WIDTH : seat.lane, own = at_once ? seat.lane % WIDTH : base;
    Candidate best = NOBODY;
    ACC element = ZERO;
    uint tag;
    int holder = 0;
    for (int part = reader; part < p->parts && reader < READERS; part += READERS) {
        element = await_tagged(board, offer_of(p, seat, j, part) + own, true, &tag);
        const Candidate offered = {pivot_size(element), tag - 1};
        holder = beats(offered, best) ? part : holder;
        best = better(offered, best);
    }
    if (reader < READERS && own == base) {
        shared->candidates[reader] = best;
        shared->holders[reader] = holder;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    int winner = 0;
    best = shared->candidates[0];
    for (int other = 1; other < min(p->parts, READERS); other++) {
        winner = beats(shared->candidates[other], best) ? other : winner;
        best = better(shared->candidates[other], best);
    }
    if (at_once && reader == winner) shared->lines[0][own] = element;
    for (int k = seat.lane; k < WIDTH && !at_once; k += TEAM) {
        shared->lines[0][k] = await_tagged(board, offer_of(p, seat, j, shared->holders[winner]) + k, true, &tag);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return best.place;
}

INLINE int swapped(int place, int j, int other) { return place == j ? other : place == other ? j : place; }

// Takes the row in `line`, which stood at `place`, out of those below it.
INLINE void eliminate(ACC (*x)[WIDTH], int *places, local const ACC *line, const int base, int j, int place) {
    // Below a zero pivot all is zero already.
    const Pivot pivot = prepare(is_zero(line[base]) ? ONE : line[base]);
    UNROLL for (int i = 0; i < ROWS; i++) {
        places[i] = swapped(places[i], j, place);
        const ACC multiplier = places[i] > j ? divide(x[i][base], pivot) : ZERO;
        update_and_rotate(x[i], base, places[i] > j ? multiplier : x[i][base], -multiplier, line);
    }
}

INLINE void record(const Panel *p, Seat seat, global uint *pivots, global uint *status, int j, int place, ACC pivot) {
    if (!seat.is_present || seat.part != 0 || seat.lane != 0) return;
    pivots[PLACE(p->side, seat.member, j, 0)] = p->first + place;
    report(status + PLACE(p->status, seat.member, 0, 0), p->first + j, is_zero(pivot));
}

INLINE void store_row(global T *to, const Panel *p, int count, const ACC *row, const int first) {
    const long stride = afresh(p->a.col, p->parts);
    UNROLL for (int k = 0; k < WIDTH; k++) {
        if (k < count) to[k * stride] = row[(first + k) % WIDTH];
    }
}

// A STEPPED launch eliminates column `next` - 1, and offers a row for column `next`.
TEAM_KERNEL lu_panel(const Panel p, global T *a, global uint *pivots, global uint *status, global Board *board, const int next) {
    local Shared shared ALIGNED;
    const Seat seat = find_seat(p.batch, p.parts);
    const int columns = min(p.rows, p.cols), skipped = STEPPED ? max(next - 1, 0) : 0;
    const int top = seat.part * ROWS * TEAM + seat.lane;
    local const ACC *const line = shared.lines[seat.team];

    ACC x[ROWS][WIDTH];
    int places[ROWS];
    UNROLL for (int i = 0; i < ROWS; i++) {
        const int row = top + i * TEAM, stored = seat.is_present && row < p.rows ? p.cols - skipped : 0;
        places[i] = row < p.rows ? row : -1;
        UNROLL for (int k = 0; k < WIDTH; k++) x[i][k] = k < stored ? a[PLACE(p.a, seat.member, row, skipped + k)] : ZERO;
    }

#if STEPPED
    for (int j = 0; j < skipped; j++) {
        const int place = pivots[PLACE(p.side, seat.member, j, 0)] - p.first;
        UNROLL for (int i = 0; i < ROWS; i++) places[i] = swapped(places[i], j, place);
    }
    // A loop of at most one turn: compilers for CPUs are surer of barriers there than in a branch.
    ROLLED for (int j = skipped; j < next; j++) {
        const int place = agree(board, &shared, &p, seat, j, 0);
        record(&p, seat, pivots, status, j, place, line[0]);
        eliminate(x, places, line, 0, j, place);
    }
    const Candidate best = search(&shared, seat, x, places, 0, 0, next);
    if (next < columns) offer(board, &shared, &p, seat, next, 0, best);
    UNROLL for (int i = 0; i < ROWS; i++) {
        const int row = top + i * TEAM, stored = next > 0 && row < p.rows ? p.cols - skipped : 0;
        store_row(a + PLACE(p.a, seat.member, row, skipped), &p, stored, x[i], WIDTH - 1);
    }
#else
    UNROLL for (int base = 0; base < WIDTH; base += PHASE) {
        // One way out, since PoCL compiles every path through barriers that may be skipped.
        if (base >= columns) break;
        const int steps = min(columns - base, PHASE);
        ROLLED for (int step = 0; step < steps; step++) {
            const int j = base + step;
            const Candidate best = search(&shared, seat, x, places, base, step, j);
#if CHAINED
            offer(board, &shared, &p, seat, j, base, best);
            const int place = agree(board, &shared, &p, seat, j, base);
#else
            const int place = best.place;
#endif
            record(&p, seat, pivots, status, j, place, line[base]);
            eliminate(x, places, line, base, j, place);
        }
        rotate_back(x, base, steps);
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
    UNROLL for (int i = 0; i < ROWS; i++) {
        const int row = CHAINED ? top + i * TEAM : places[i], stored = seat.is_present && places[i] >= 0 ? p.cols : 0;
        store_row(a + PLACE(p.a, seat.member, row, 0), &p, stored, x[i], 0);
    }
#endif
}
