// Finds LU's pivots with NVIDIA's warp instructions. The parts of a CHAINED panel wait for each other.

#define WARPS MAX(TEAM / 32, 1)

typedef struct {
    // Each warp's best row, or each team's if that is less. Two in turn, so that a step needs one barrier.
    ACC lines[2][TEAMS * WARPS][LINE], agreed[LINE];
    Candidate candidates[2][TEAMS * WARPS];
    int agreed_place;
} Shared;

#if IS_DOUBLE
INLINE REAL shuffle_size(REAL size, int bits) {
    return as_double(upsample(shuffle_across(high_word(size), bits), (uint)shuffle_across(as_ulong(size), bits)));
}

INLINE bool is_greatest(REAL size) {
    const int high = high_word(size), low = (int)as_ulong(size) ^ INT_MIN;
    const bool leads = high == warp_max(high);
    return leads & (low == warp_max(leads ? low : INT_MIN));
}
#else
INLINE REAL shuffle_size(REAL size, int bits) { return as_float(shuffle_across(as_int(size), bits)); }
INLINE bool is_greatest(REAL size) { return as_int(size) == warp_max(as_int(size)); }
#endif

// The place of the best candidate among `lanes` neighbours. Sizes are in the order of their bits.
INLINE int best_place(Candidate own, const int lanes) {
    if (lanes == 32) return -warp_max(is_greatest(own.size) ? -own.place : -INT_MAX);
    UNROLL for (int distance = 1; distance < lanes; distance *= 2) {
        const Candidate theirs = {shuffle_size(own.size, distance), shuffle_across(own.place, distance)};
        own = better(own, theirs);
    }
    return own.place;
}

// Leaves the best of all parts' rows in `agreed`. A part with no rows left offers zeros from the last
// place, which lose to any row. A post cannot be taken back, so each column has its own.
INLINE void agree(local Shared *shared, global Board *board, const Panel *p, Seat seat, Choice own, const int base, int j) {
    board += (seat.member * WIDTH + j) * p->parts * WIDTH * WORDS;
    UNROLL for (int ahead = 0; ahead < WIDTH; ahead += 32) {
        const int k = base + ahead + seat.lane;
        if (k < WIDTH) post_tagged(board, seat.part * WIDTH + k, own.place == INT_MAX ? ZERO : own.line[k], own.place + 1u);
    }
    Candidate best = NOBODY;
    int holder = 0;
    uint tag;
    ROLLED for (int part = seat.lane; part < p->parts; part += 32) {
        const ACC pivot = await_tagged(board, part * WIDTH + base, true, &tag);
        const Candidate offered = {pivot_size(pivot), tag - 1};
        holder = beats(offered, best) ? part : holder;
        best = better(offered, best);
    }
    const int place = best_place(best, 32);
    holder = warp_max(best.place == place ? holder : 0);
    UNROLL for (int ahead = 0; ahead < WIDTH; ahead += 32) {
        const int k = base + ahead + seat.lane;
        if (k < WIDTH) shared->agreed[k] = await_tagged(board, holder * WIDTH + k, true, &tag);
    }
    if (seat.lane == 0) shared->agreed_place = place;
}

INLINE Choice choose(local Shared *shared, global Board *board, const Panel *p, Seat seat, ACC (*x)[WIDTH], const int *places, const int base, int j) {
    const int first = seat.team * WARPS, warp = first + seat.lane / 32;
    Candidate best = own_best(x, places, base, j);
    const int place = best_place(best, MIN(TEAM, 32));
    publish(shared->lines[j & 1][warp], x, places, place, base, j);
    // If nobody has a row left, all write the same.
    if (WARPS > 1 && best.place == place) shared->candidates[j & 1][warp] = best;
    barrier(CLK_LOCAL_MEM_FENCE);

    Choice choice = {shared->lines[j & 1][first], place};
    if (WARPS > 1 && (!CHAINED || seat.lane < 32)) {
        best = shared->candidates[j & 1][first + seat.lane % WARPS];
        choice.place = best_place(best, 32);
        choice.line += warp_max(best.place == choice.place ? seat.lane % WARPS : 0) * LINE;
    }
    if (!CHAINED) return choice;
    if (seat.lane < 32) agree(shared, board, p, seat, choice, base, j);
    barrier(CLK_LOCAL_MEM_FENCE);
    const Choice agreed = {shared->agreed, shared->agreed_place};
    return agreed;
}
