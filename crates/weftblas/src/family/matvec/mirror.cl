// y = A x for a symmetric or Hermitian A, reading each stored element once. A work-group's square
// tile adds to the sums of its rows and, mirrored, to those of its columns. Row block i gets one
// partial sum from each block j, whichever of the tiles (i, j) and (j, i) is stored.

#define SIDE (LANES * OWN)
#define RUNS (OWN / RUN_LENGTH)
#define STEP (TEAMS * AHEAD)

GROUP_KERNEL matvec_mirror(MATVEC_ARGUMENTS) {
    const int item = get_local_id(0), lane = item % LANES, team = item / LANES;
    // Only stored tiles get a work-group: PoCL 3.1 may run a group's last statements though it has
    // returned before its barriers. A long and a short column of tiles together hold `tiles + 1`.
    const uint stored_tiles = (ulong)g.tiles * (g.tiles + 1) / 2, last = g.tiles - 1;
    const uint group = get_group_id(0) % stored_tiles, pair = group / (g.tiles + 1), place = pair + group % (g.tiles + 1);
    const uint near = place <= last ? pair : last - pair, far = place <= last ? place : place - pair - 1;
    const bool is_lower = is_stored(&g.a, SIDE, 0);
    const uint down = is_lower ? far : last - far, across = is_lower ? near : last - near;
    const long member = get_group_id(0) / stored_tiles, row = (long)down * SIDE, col = (long)across * SIDE;
    a += MEMBER(g.a, member);
    x += MEMBER(g.x, member);
    partials += member * g.splits * g.rows;
    local ACC row_table[TABLE_SIZE(SIDE, TEAMS)], col_table[TABLE_SIZE(SIDE, LANES)];

    ACC sums[OWN], row_factors[OWN];
    UNROLL for (int i = 0; i < OWN; i++) {
        sums[i] = ZERO;
        row_factors[i] = entry(&g.x, x, min(row + OWN_ROW(lane, i), g.rows - 1));
    }
    if (down != across && max(row, col) + SIDE <= g.rows) {
        _Pragma("unroll 1") for (int first = team; first < SIDE; first += STEP) {
            Run runs[AHEAD][RUNS];
            ACC factors[AHEAD];
            UNROLL for (int c = 0; c < AHEAD; c++) {
                global const T *line = a + offset_of(&g.a, row, col + first + c * TEAMS);
                UNROLL for (int r = 0; r < RUNS; r++) SET_RUN(runs[c][r], stream_run(line + row_offset(&g.a, OWN_ROW(lane, r * RUN_LENGTH))));
                factors[c] = entry(&g.x, x, col + first + c * TEAMS);
            }
            UNROLL for (int c = 0; c < AHEAD; c++) {
                ACC mirrored = ZERO;
                UNROLL for (int i = 0; i < OWN; i++) {
                    const ACC value = widen(runs[c][i / RUN_LENGTH].at[i % RUN_LENGTH]);
                    sums[i] = multiply_add(value, factors[c], sums[i]);
                    mirrored = multiply_add(conjugate_if(STRUCTURE == HERMITIAN, value), row_factors[i], mirrored);
                }
                PART(col_table, SIDE, lane, first + c * TEAMS) = mirrored;
            }
        }
    } else {
        _Pragma("unroll 2") for (int c = team; c < SIDE; c += TEAMS) {
            const long j = col + c;
            const ACC factor = entry(&g.x, x, min(j, g.rows - 1));
            ACC mirrored = ZERO;
            UNROLL for (int own = 0; own < OWN; own++) {
                const long i = row + OWN_ROW(lane, own);
                const bool counts = max(i, j) < g.rows && is_stored(&g.a, i, j);
                const ACC stored = counts ? widen(a[offset_of(&g.a, i, j)]) : ZERO;
                const ACC value = real_if(STRUCTURE == HERMITIAN && i == j, stored);
                if (counts) sums[own] = multiply_add(value, factor, sums[own]);
                if (counts && i != j) mirrored = multiply_add(conjugate_if(STRUCTURE == HERMITIAN, value), row_factors[own], mirrored);
            }
            PART(col_table, SIDE, lane, c) = mirrored;
        }
    }

    UNROLL for (int i = 0; i < OWN; i++) PART(row_table, SIDE, team, OWN_ROW(lane, i)) = sums[i];
    fold(row_table, SIDE, TEAMS);
    fold(col_table, SIDE, LANES);
    for (int index = item; index < SIDE; index += THREADS) {
        const ACC direct = folded_total(row_table, SIDE, TEAMS, index), mirrored = folded_total(col_table, SIDE, LANES, index);
        if (row + index < g.rows) partials[across * g.rows + row + index] = down == across ? direct + mirrored : direct;
        if (col + index < g.rows && down != across) partials[down * g.rows + col + index] = mirrored;
    }
}
