// B = alpha * A, where A's lines run across B's. A work-group turns a SIDE x SIDE tile in local memory.
//
// Two work-groups that share a sector of B's memory both pay for it. So where B's lines do not start
// on one, each line's part of the tile starts up to SKEW elements early, on a sector's boundary.

typedef struct {
    // Lines are columns.
    Strides a, b;
    // The length of A's lines and of B's.
    long a_length, b_length;
    uint tiles_along_a, tiles_along_b;
    uint a_whole_runs, b_whole_runs, scales, conjugate;
} Transpose;

enum {
    LINES = SIDE + SKEW,
    LINE_RUNS = SIDE / RUN_LENGTH,
    // Where A's lines do not start on a run, the runs that cover one overhang it at both ends.
    COVERING_RUNS = LINE_RUNS + A_SKEWED,
    MARGIN = A_SKEWED * RUN_LENGTH,
    LOADS = (LINES * COVERING_RUNS + THREADS - 1) / THREADS,
    // A CPU's loads overlap without being held in registers.
    HELD = THREADS == 1 ? LINE_RUNS : LOADS,
    STORES = SIDE * LINE_RUNS / THREADS,
    // Loads in flight where elements come one by one.
    ALL_SINGLES = (LINES * SIDE + THREADS - 1) / THREADS,
    SINGLES = ALL_SINGLES <= 24 ? ALL_SINGLES : 18,
    // Lines an odd number of banks apart can be read across.
    PITCH = SIDE + 2 * MARGIN + (THREADS == 1 ? RUN_LENGTH : IS_HALF ? 2 : 1),
};

// A work-group's tile: the element where it starts in each buffer, and the part that exists.
typedef struct { long a, b; int a_end, b_start, b_end; } Tile;

INLINE void load_runs(const Transpose *t, const Tile *at, global const T *a, local T *tile) {
    ROLLED for (uint turn = 0; turn < LOADS; turn += HELD) {
        Bits runs[HELD];
        int places[HELD];
        UNROLL for (int h = 0; h < HELD; h++) {
            const uint index = min((uint)get_local_id(0) + (turn + h) * THREADS, (uint)(LINES * COVERING_RUNS - 1));
            const uint line = index / COVERING_RUNS;
            const long line_start = at->a + line * t->a.col;
            const int first = index % COVERING_RUNS * RUN_LENGTH - (A_SKEWED ? line_start & (RUN_LENGTH - 1) : 0);
            runs[h] = load_run(a + line_start + first);
            EXPECT(a + line_start + first + SIDE * t->a.col);
            places[h] = line * PITCH + first;
        }
        UNROLL for (int h = 0; h < HELD; h++) {
            if (get_local_id(0) + (turn + h) * THREADS >= LINES * COVERING_RUNS) continue;
            Elements run;
            run.all = runs[h];
            UNROLL for (int e = 0; e < RUN_LENGTH; e++) tile[places[h] + e] = get_element(&run, e);
        }
    }
}

INLINE void load_singles(const Transpose *t, const Tile *at, global const T *a, local T *tile) {
    ROLLED for (uint first = 0; first < at->b_end * SIDE; first += SINGLES * THREADS) {
        T elements[SINGLES];
        UNROLL for (int h = 0; h < SINGLES; h++) {
            const uint index = first + h * THREADS + get_local_id(0);
            // Past an edge the nearest element is read again, which needs no branch.
            const int line = clamp((int)(index / SIDE), at->b_start, at->b_end - 1);
            elements[h] = a[at->a + min((int)(index % SIDE), at->a_end - 1) * t->a.row + line * t->a.col];
        }
        UNROLL for (int h = 0; h < SINGLES; h++) {
            const uint index = first + h * THREADS + get_local_id(0);
            if (index < LINES * SIDE) tile[index / SIDE * PITCH + index % SIDE] = elements[h];
        }
    }
}

// Writes run `index` of the turned tile. An `inner` tile meets no edge.
INLINE void store_turned(const Transpose *t, const Tile *at, ACC alpha, local const T *tile, global T *b, uint index,
                         const bool inner) {
    const uint line = index / LINE_RUNS;
    const long line_start = at->b + line * t->b.col;
    const int first = index % LINE_RUNS * RUN_LENGTH + (SKEW ? SKEW - (line_start & (SKEW - 1)) : 0);
    if (!inner && first >= at->b_end) return;
    Elements run;
    UNROLL for (int e = 0; e < RUN_LENGTH; e++) {
        set_element(&run, e, tile[(inner ? first + e : min(first + e, at->b_end - 1)) * PITCH + line]);
    }
    if (t->scales) run.all = narrow_run(scale_lanes(alpha, read_run(run.all, t->conjugate)));
    if (inner || (t->b_whole_runs && first >= at->b_start && first + RUN_LENGTH <= at->b_end)) {
        store_run(b + line_start + first, run.all);
        EXPECT(b + line_start + first + SIDE);
        return;
    }
    UNROLL for (int e = 0; e < RUN_LENGTH; e++) {
        if (first + e >= at->b_start && first + e < at->b_end) b[line_start + (first + e) * t->b.row] = get_element(&run, e);
    }
}

kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))
void transpose(const Transpose t, const ACC alpha, global const T *restrict a, global T *restrict b) {
    local T memory[MARGIN + LINES * PITCH];
    local T *const tile = memory + MARGIN;
    const uint id = get_local_id(0), group = get_group_id(0), band = group / t.tiles_along_b;
    const long member = band / t.tiles_along_a;
    const long i = (long)(band % t.tiles_along_a) * SIDE, j = (long)(group % t.tiles_along_b) * SIDE - SKEW;
    const Tile at = {
        t.a.offset + i * t.a.row + j * t.a.col + member * t.a.batch,
        t.b.offset + j * t.b.row + i * t.b.col + member * t.b.batch,
        min((long)SIDE, t.a_length - i), j < 0 ? SKEW : 0, min((long)LINES, t.b_length - j),
    };
    const bool inner = at.a_end == SIDE && at.b_start == 0 && at.b_end == LINES;

    if (inner && t.a_whole_runs && i >= MARGIN && i + SIDE + MARGIN <= t.a_length) {
        load_runs(&t, &at, a, tile);
    } else {
        load_singles(&t, &at, a, tile);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    if (inner && t.b_whole_runs) {
        _Pragma("unroll 4") for (uint turn = 0; turn < STORES; turn++) store_turned(&t, &at, alpha, tile, b, id + turn * THREADS, true);
    } else {
        ROLLED for (uint index = id; index < at.a_end * LINE_RUNS; index += THREADS) store_turned(&t, &at, alpha, tile, b, index, false);
    }
}
