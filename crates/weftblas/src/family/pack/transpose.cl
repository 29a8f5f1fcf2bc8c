// B = alpha * A, where A's lines run across B's. A work-group turns a SIDE x SIDE tile in local memory.
//
// Two work-groups that share a sector of B's memory both pay for it. So where B's lines do not start
// on one, each line's part of the tile starts up to SKEW elements early, on a sector's boundary.

typedef struct { long offset, along, across, member; } Strides;

typedef struct {
    Strides a, b;
    // The length of A's lines and of B's.
    long a_length, b_length;
    uint tiles_along_a, tiles_along_b;
    uint a_whole_runs, b_whole_runs, scales, conjugate;
} Transpose;

enum {
    LINES = SIDE + SKEW,
    LINE_RUNS = SIDE / RUN_LENGTH,
    TURNS = SIDE * LINE_RUNS / THREADS,
    // A CPU's loads overlap without being held in registers.
    HELD = THREADS == 1 ? LINE_RUNS : TURNS,
    // The same where elements are loaded one by one.
    ALL_SINGLES = (LINES * SIDE + THREADS - 1) / THREADS,
    SINGLES = ALL_SINGLES <= 24 ? ALL_SINGLES : 18,
    // Lines an odd number of banks apart can be read across.
    PITCH = SIDE + (THREADS == 1 ? RUN_LENGTH : IS_HALF ? 2 : 1),
};

INLINE Bits scaled(const Transpose *t, ACC alpha, Bits run) {
    return t->scales ? narrow_run(scale_lanes(alpha, read_run(run, t->conjugate))) : run;
}

kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))
void transpose(const Transpose t, const ACC alpha, global const T *restrict a, global T *restrict b) {
    local T tile[LINES * PITCH];
    const uint id = get_local_id(0), group = get_group_id(0), band = group / t.tiles_along_b;
    const long member = band / t.tiles_along_a;
    const long i = (long)(band % t.tiles_along_a) * SIDE, j = (long)(group % t.tiles_along_b) * SIDE - SKEW;
    const int a_end = min((long)SIDE, t.a_length - i);
    const int b_start = j < 0 ? SKEW : 0, b_end = min((long)LINES, t.b_length - j);
    a += t.a.offset + i * t.a.along + member * t.a.member;
    const long b_corner = t.b.offset + j * t.b.along + i * t.b.across + member * t.b.member;

    if (!SKEW && t.a_whole_runs && a_end == SIDE && b_end == SIDE) {
        ROLLED for (uint turn = 0; turn < TURNS; turn += HELD) {
            Bits runs[HELD];
            UNROLL for (int h = 0; h < HELD; h++) {
                const uint index = id + (turn + h) * THREADS;
                global const T *first = a + (j + index / LINE_RUNS) * t.a.across + index % LINE_RUNS * RUN_LENGTH;
                runs[h] = load_run(first);
                EXPECT(first + SIDE * t.a.across);
            }
            UNROLL for (int h = 0; h < HELD; h++) {
                const uint index = id + (turn + h) * THREADS;
                local T *to = tile + index / LINE_RUNS * PITCH + index % LINE_RUNS * RUN_LENGTH;
                Elements run;
                run.all = runs[h];
                UNROLL for (int e = 0; e < RUN_LENGTH; e++) to[e] = get_element(&run, e);
            }
        }
    } else {
        ROLLED for (uint first = 0; first < b_end * SIDE; first += SINGLES * THREADS) {
            T elements[SINGLES];
            UNROLL for (int h = 0; h < SINGLES; h++) {
                const uint index = first + h * THREADS + id;
                // Past an edge the nearest element is read again, which needs no branch.
                const int line = clamp((int)(index / SIDE), b_start, b_end - 1), at = min((int)(index % SIDE), a_end - 1);
                elements[h] = a[j * t.a.across + at * t.a.along + line * t.a.across];
            }
            UNROLL for (int h = 0; h < SINGLES; h++) {
                const uint index = first + h * THREADS + id;
                if (index < LINES * SIDE) tile[index / SIDE * PITCH + index % SIDE] = elements[h];
            }
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    _Pragma("unroll 2") for (uint index = id; index < a_end * LINE_RUNS; index += THREADS) {
        const uint line = index / LINE_RUNS;
        const long line_start = b_corner + line * t.b.across;
        const int first = index % LINE_RUNS * RUN_LENGTH + (SKEW ? SKEW - (line_start & (SKEW - 1)) : 0);
        local const T *from = tile + line;
        Elements run;
        if (t.b_whole_runs && first >= b_start && first + RUN_LENGTH <= b_end) {
            UNROLL for (int e = 0; e < RUN_LENGTH; e++) set_element(&run, e, from[(first + e) * PITCH]);
            store_run(b + line_start + first, scaled(&t, alpha, run.all));
            EXPECT(b + line_start + first + SIDE);
        } else if (first < b_end) {
            UNROLL for (int e = 0; e < RUN_LENGTH; e++) set_element(&run, e, from[min(first + e, b_end - 1) * PITCH]);
            run.all = scaled(&t, alpha, run.all);
            UNROLL for (int e = 0; e < RUN_LENGTH; e++) {
                if (first + e >= b_start && first + e < b_end) b[line_start + (first + e) * t.b.along] = get_element(&run, e);
            }
        }
    }
}
