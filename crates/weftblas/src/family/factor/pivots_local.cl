// Finds LU's pivots through local memory. The parts of a STEPPED panel take a launch for each column,
// and leave each other their offers in scratch memory.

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
INLINE Candidate search(local Shared *shared, Seat seat, ACC (*x)[WIDTH], const int *places, const int base, int j) {
    local Candidate *const all = shared->candidates + seat.team * TEAM;
    all[seat.lane] = own_best(x, places, base, j);
    barrier(CLK_LOCAL_MEM_FENCE);
#if FAN
    local Candidate *const leaders = shared->leaders + seat.team * FAN;
    if (seat.lane < FAN) leaders[seat.lane] = best_of(all + seat.lane, FAN, TEAM / FAN);
    barrier(CLK_LOCAL_MEM_FENCE);
    const Candidate best = best_of(leaders, 1, FAN);
#else
    const Candidate best = best_of(all, 1, TEAM);
#endif
    publish(shared->lines[seat.team], x, places, best.place, base, STEPPED ? 0 : j);
    barrier(CLK_LOCAL_MEM_FENCE);
    return best;
}

// An element of a part's best row, with that row's place.
typedef struct { ACC value; int place; } Board;

INLINE Choice choose(local Shared *shared, global Board *board, const Panel *p, Seat seat, ACC (*x)[WIDTH], const int *places, const int base, int j) {
    const Choice choice = {shared->lines[seat.team], search(shared, seat, x, places, base, j).place};
    return choice;
}

INLINE long offer_of(const Panel *p, Seat seat, int j, int part) { return ((seat.member * 2 + j % 2) * p->parts + part) * WIDTH; }

// A part with no rows left offers zeros from the last place, which lose to any row.
INLINE void offer(global Board *board, local const Shared *shared, const Panel *p, Seat seat, int j, Candidate best) {
    for (int k = seat.lane; k < WIDTH; k += TEAM) {
        global Board *const own = board + offer_of(p, seat, j, seat.part) + k;
        own->value = best.size >= 0 ? shared->lines[0][k] : ZERO;
        own->place = best.place;
    }
}

// The best of the rows that the last launch offered.
INLINE Choice agree(global const Board *board, local Shared *shared, const Panel *p, Seat seat, int j) {
    Candidate best = NOBODY;
    int holder = 0;
    for (int part = seat.lane; part < p->parts && seat.lane < READERS; part += READERS) {
        global const Board *const first = board + offer_of(p, seat, j, part);
        const Candidate offered = {pivot_size(first->value), first->place};
        holder = beats(offered, best) ? part : holder;
        best = better(offered, best);
    }
    if (seat.lane < READERS) {
        shared->candidates[seat.lane] = best;
        shared->holders[seat.lane] = holder;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    int winner = 0;
    best = shared->candidates[0];
    for (int other = 1; other < min(p->parts, READERS); other++) {
        winner = beats(shared->candidates[other], best) ? other : winner;
        best = better(shared->candidates[other], best);
    }
    for (int k = seat.lane; k < WIDTH; k += TEAM) shared->lines[0][k] = board[offer_of(p, seat, j, shared->holders[winner]) + k].value;
    barrier(CLK_LOCAL_MEM_FENCE);
    const Choice choice = {shared->lines[0], best.place};
    return choice;
}
