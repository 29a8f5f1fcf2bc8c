// A rank update on a GPU. A work-item loads all its elements before it stores any.

#define RUNS (OWN / RUN_LENGTH)

GROUP_KERNEL rank_outer(RANK_ARGUMENTS) {
    const int item = get_local_id(0), lane = item % LANES, team = item / LANES;
    const Corner tile = find_corner(&g);
    const int rows = min((long)(LANES * OWN), g.rows - tile.row), cols = min((long)(TEAMS * AHEAD), g.cols - tile.col);
    if (PARTIAL && (tile.row - (tile.col + cols - 1) > g.a.below || tile.col - (tile.row + rows - 1) > g.a.above)) return;
    a += MEMBER(g.a, tile.member);

    ACC left[OWN][TERMS], right[AHEAD][TERMS];
    UNROLL for (int term = 0; term < TERMS; term++) {
        UNROLL for (int i = 0; i < OWN; i++) {
            left[i][term] = entry(&g.left[term], LEFT(term, tile.member), tile.row + min(OWN_ROW(lane, i), rows - 1));
        }
        UNROLL for (int c = 0; c < AHEAD; c++) {
            right[c][term] = SCALED_RIGHT(term, tile.member, tile.col + min(team + c * TEAMS, cols - 1));
        }
    }

    if (is_plain(&g.a, tile.row, rows, tile.col, cols)) {
        Run runs[AHEAD][RUNS];
        UNROLL for (int pass = 0; pass < 2; pass++) {
            UNROLL for (int c = 0; c < AHEAD; c++) {
                UNROLL for (int r = 0; r < RUNS; r++) {
                    const int row = OWN_ROW(lane, r * RUN_LENGTH), col = team + c * TEAMS;
                    const bool inside = row < rows && col < cols;
                    global RunBits *run = (global RunBits *)(a + offset_of(&g.a, tile.row + row, tile.col + col));
                    if (pass == 0) {
                        SET_RUN(runs[c][r], inside ? *run : ZERO_RUN(g.tile_rows));
                        continue;
                    }
                    UNROLL for (int i = 0; i < RUN_LENGTH; i++) {
                        runs[c][r].at[i] = updated(runs[c][r].at[i], left[r * RUN_LENGTH + i], right[c], false);
                    }
                    if (inside) *run = RUN_BITS(runs[c][r]);
                }
            }
        }
        return;
    }
    UNROLL for (int c = 0; c < AHEAD; c++) {
        UNROLL for (int i = 0; i < OWN; i++) {
            const long row = tile.row + OWN_ROW(lane, i), col = tile.col + team + c * TEAMS;
            if (row < g.rows && col < g.cols && is_stored(&g.a, row, col)) {
                global T *target = a + offset_of(&g.a, row, col);
                *target = updated(*target, left[i], right[c], row == col);
            }
        }
    }
}
