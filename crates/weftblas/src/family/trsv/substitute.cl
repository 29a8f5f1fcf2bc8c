// One step of forward substitution on a GPU; the host turns an upper triangle into a lower one.
//
// The first work-group of each system solves the step's block of rows, LANES of them at a time. The
// others meanwhile take the previous block's share off the rows below. They write different rows
// and read only what earlier launches wrote, so work-groups may run in any order.
//
// CHAINED, one launch does all: each work-group solves LANES rows, and awaits the entries above them
// on the board. Rows go out in the order that work-groups start, so none waits for one that has not.
//
// A work-item holds one column and SHARE rows of each square tile.

#define SHARE (LANES / TEAMS)

// What is left of b lies in x; for halves, which would be rounded at every step, in scratch memory.
#if IS_HALF && !CHAINED
#define REST(row) scratch[row]
#else
#define REST(row) x[(row) * g.x.step]
#endif

#if CHAINED
#define SOLVED_ENTRY(index) conjugate_if(g->conjugate, await_post(board, index, end - (index) <= LANES))
#else
#define SOLVED_ENTRY(index) entry(&g->x, x, index)
#endif

// Leaves the products of some rows and the solved entries `first` to `end` in the table, folded.
INLINE void sum_solved(const Solve *g, global const T *a, global const T *x, global const ulong *board,
                       const long *rows, int own_row, int own_col, long first, long end, local ACC *table, local ACC *shared) {
    ACC sums[SHARE];
    global const T *lines[SHARE];
    UNROLL for (int r = 0; r < SHARE; r++) {
        sums[r] = ZERO;
        lines[r] = a + row_offset(&g->a, rows[r]);
    }
    _Pragma("unroll 1") for (long start = first; start < end; start += AHEAD * LANES) {
        T values[AHEAD][SHARE];
        UNROLL for (int t = 0; t < AHEAD; t++) {
            // A tile past the end repeats the first, so that no load waits for a branch.
            const long col = start + own_col + (start + t * LANES < end ? t * LANES : 0);
            UNROLL for (int r = 0; r < SHARE; r++) {
                values[t][r] = !BANDED || rows[r] - col <= g->a.below ? lines[r][col_offset(&g->a, col)] : (T)(0);
            }
        }
        // With the factors behind a barrier, no compiler can save registers by waiting for each load.
        for (int i = get_local_id(0); i < AHEAD * LANES && start + i < end; i += THREADS) shared[i] = SOLVED_ENTRY(start + i);
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLL for (int t = 0; t < AHEAD; t++) {
            const long col = start + own_col + t * LANES;
            UNROLL for (int r = 0; r < SHARE; r++) {
                const bool counts = col < end && (!BANDED || rows[r] - col <= g->a.below);
                if (counts) sums[r] = multiply_add(widen(values[t][r]), shared[own_col + t * LANES], sums[r]);
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    UNROLL for (int r = 0; r < SHARE; r++) PART(table, LANES, own_col, own_row + r * TEAMS) = conjugate_if(g->conjugate, sums[r]);
    fold(table, LANES, LANES);
}

// Solves with the tile in the table, for the work-items whose row is in it. Each of them repeats
// the work on BURST entries at a time, which saves the barriers between those.
INLINE ACC solve_tile(local const ACC *table, local const Pivot *pivots, local ACC *shared, ACC rest, int rows,
                      int below) {
    const int row = get_local_id(0);
    _Pragma("unroll 1") for (int first = 0; first < rows; first += BURST) {
        if (row >= first && row < first + BURST) shared[row] = rest;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (row >= first && row < LANES) {
            ACC entries[BURST];
            UNROLL for (int i = 0; i < BURST; i++) entries[i] = shared[first + i];
            UNROLL for (int j = 0; j < BURST; j++) {
                local const ACC *column = &PART(table, LANES, first + j, 0);
                const ACC value = solved(entries[j], pivots[first + j]);
                UNROLL for (int i = j + 1; i < BURST; i++) {
                    if (!BANDED || i - j <= below) entries[i] = multiply_add(-column[first + i], value, entries[i]);
                }
                const int distance = row - first - j;
                const ACC reduced = multiply_add(-column[row], value, rest);
                rest = distance == 0 ? value : distance > 0 && (!BANDED || distance <= below) ? reduced : rest;
            }
        }
    }
    return rest;
}

GROUP_KERNEL trsv_substitute(SOLVE_ARGUMENTS) {
    const int item = get_local_id(0);
    const int own_row = BY_ROWS ? item / LANES : item % TEAMS, own_col = BY_ROWS ? item % LANES : item / TEAMS;
#if CHAINED
    local uint ticket;
    if (item == 0) ticket = atomic_inc((global uint *)scratch);
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint batch = get_num_groups(0) / g.groups;
    const long member = ticket % batch, first = (long)(ticket / batch) * LANES, end = first + 1;
    const bool solves = true;
    global ulong *const board = (global ulong *)scratch + BOARD_START + member * g.order * WORDS;
#else
    const uint group = get_group_id(0), role = group % g.groups;
    const long member = group / g.groups, block_end = min(g.first_row + g.block, g.order);
    const bool solves = role == 0;
    const long first = solves ? g.first_row : block_end + (long)(role - 1) * LANES;
    const long end = solves ? block_end : first + 1;
    global ulong *const board = 0;
    if (IS_HALF && g.block < g.order) scratch += member * g.order;
#endif
    a += MEMBER(g.a, member);
    x += MEMBER(g.x, member);
    local ACC table[TABLE_SIZE(LANES, LANES)], shared[AHEAD * LANES];
    local Pivot pivots[LANES];

    for (long row = first; row < end; row += LANES) {
        const int count = min((long)LANES, g.order - row);
        long rows[SHARE];
        ACC tile[SHARE], rest = ZERO, pivot = ZERO;
        UNROLL for (int r = 0; r < SHARE; r++) {
            // Rows past the end repeat the last one.
            rows[r] = row + min(own_row + r * TEAMS, count - 1);
            const bool wanted = solves && is_stored(&g.a, rows[r], row + own_col);
            tile[r] = wanted ? element(&g.a, a, rows[r], row + own_col) : ZERO;
        }
        if (item < count) rest = g.first_row == 0 ? widen(x[(row + item) * g.x.step]) : REST(row + item);
        if (item < count) pivot = element(&g.a, a, row + item, row + item);
        // A chain has time to spare here; a launch would wait for the load.
        if (CHAINED && item < LANES) pivots[item] = prepare(conjugate_if(g.conjugate, pivot));

        const long first_col = max(max(g.first_row - g.block, row - g.a.below), 0L) / LANES * LANES;
        sum_solved(&g, a, x, board, rows, own_row, own_col, first_col, solves ? row : g.first_row, table, shared);
        if (item < count) rest -= folded_total(table, LANES, LANES, item);
        if (!CHAINED && item < LANES) pivots[item] = prepare(conjugate_if(g.conjugate, pivot));
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLL for (int r = 0; r < SHARE; r++) PART(table, LANES, own_col, own_row + r * TEAMS) = conjugate_if(g.conjugate, tile[r]);
        rest = solve_tile(table, pivots, shared, rest, solves ? count : 0, min(g.a.below, (long)LANES));
        if (item < count) {
#if CHAINED
            post(board, row + item, rest);
#endif
            if (solves) {
                x[(row + item) * g.x.step] = narrow(rest);
            } else {
                REST(row + item) = rest;
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }
}
