// Swaps row `first` + i with row `pivots[i]`, for each of `count` pivots in turn or in reverse.
// A work-group takes COLUMNS columns.

typedef struct {
    Strides a, pivots;
    // The columns, not counting `gap` of them that are left out from `gap_start` on.
    long cols, gap_start, gap, groups;
    int rows, first, count, reversed;
} Swaps;

// The two rows of swap number `turn`. A pivot that is out of range swaps nothing.
INLINE int2 rows_of(const Swaps *s, global const uint *pivots, int turn) {
    const int i = s->reversed ? s->count - 1 - turn : turn;
    const uint pivot = pivots[i * s->pivots.row];
    return (int2)(s->first + i, pivot < s->rows ? pivot : s->first + i);
}

INLINE long column_offset(const Swaps *s, long col) { return (col < s->gap_start ? col : col + s->gap) * s->a.col; }

kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))
void swap_rows(const Swaps s, global T *a, global const uint *pivots) {
    const long member = get_group_id(0) / s.groups, left = get_group_id(0) % s.groups * COLUMNS;
    const int cols = min((long)COLUMNS, s.cols - left);
    const bool by_rows = abs(s.a.col) < abs(s.a.row);
    a += s.a.offset + member * s.a.batch;
    pivots += s.pivots.offset + member * s.pivots.batch;
#if THREADS == 1
    // Columns whose stride is a power of two share cache sets, so few go side by side.
    const int together = by_rows ? cols : 4;
    for (int start = 0; start < cols; start += together) {
        for (int turn = 0; turn < s.count; turn++) {
            const int2 rows = rows_of(&s, pivots, turn);
            global T *const one = a + rows.x * s.a.row, *const other = a + rows.y * s.a.row;
            for (int col = start; col < min(start + together, cols); col++) {
                const long offset = column_offset(&s, left + col);
                const T moved = one[offset];
                one[offset] = other[offset];
                other[offset] = moved;
            }
        }
    }
#else
    // A round of swaps becomes moves that do not depend on each other: one to each row that it names.
    enum { MOVES = MIN(THREADS, 128), ROUND = MOVES / 2, OWN = MOVES * COLUMNS / THREADS };
    local int2 swaps[ROUND], moves[MOVES];
    const int id = get_local_id(0);
    for (int done = 0; done < s.count; done += ROUND) {
        const int count = min((int)ROUND, s.count - done);
        if (id < count) swaps[id] = rows_of(&s, pivots, done + id);
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (id < MOVES) {
            const int own = id % ROUND, to = own >= count ? -1 : id < ROUND ? swaps[own].x : swaps[own].y;
            int from = to;
            bool is_repeated = false;
            _Pragma("unroll 4") for (int turn = count - 1; turn >= 0; turn--) {
                const int2 rows = swaps[turn];
                from = from == rows.x ? rows.y : from == rows.y ? rows.x : from;
                is_repeated |= id >= ROUND && (to == rows.x || (to == rows.y && turn < own));
            }
            moves[id] = (int2)(is_repeated ? to : from, to);
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        T values[OWN];
        long targets[OWN];
        UNROLL for (int i = 0; i < OWN; i++) {
            const int index = i * THREADS + id, col = by_rows ? index % COLUMNS : index / MOVES;
            const int2 move = moves[by_rows ? index / COLUMNS : index % MOVES];
            const long offset = column_offset(&s, left + col);
            const bool is_needed = col < cols && move.x != move.y;
            values[i] = is_needed ? a[move.x * s.a.row + offset] : ZERO;
            targets[i] = is_needed ? move.y * s.a.row + offset : LONG_MAX;
        }
        barrier(CLK_GLOBAL_MEM_FENCE);
        UNROLL for (int i = 0; i < OWN; i++) {
            if (targets[i] != LONG_MAX) a[targets[i]] = values[i];
        }
    }
#endif
}
