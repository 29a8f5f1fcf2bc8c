// The portable main loop: a work-group sums a BM x BN tile through local memory, and each
// work-item keeps TM x TN sums in registers. Plain OpenCL C 1.2 unless an operand is ASYNC.
//
// A PIPELINED loop reads each step's numbers during the step before, even across the barrier.

enum {
    ITEMS_M = BM / TM,
    ITEMS_N = BN / TN,
    LANES_M = MIN(ITEMS_M, 8),
    PAIR = MIN(ITEMS_N, 2),
    STAGE = A_TILE + B_TILE,
};

#ifndef COMMIT_COPIES
#define COMMIT_COPIES()
#define AWAIT_COPIES(groups_left)
#define EXPECT_C(workers)
#endif

// Adds the outer product of a and b. How well a compiler keeps operands in different register banks
// depends on the order, in ways that only measuring shows.
INLINE void add_products(ACC sums[TN][TM], const ACC *a, const ACC *b) {
    UNROLL for (int part = 0; part < (IS_COMPLEX && ORDER >= 2 ? 2 : 1); part++) {
        UNROLL for (int index = 0; index < TM * TN; index++) {
            // To and fro, so that each product shares an operand with the one before.
            const int length = ORDER % 2 ? TN : TM, line = index / length;
            const int along = ORDER < 2 && line % 2 ? length - 1 - index % length : index % length;
            const int i = ORDER % 2 ? line : along, j = ORDER % 2 ? along : line;
#if IS_COMPLEX && ORDER == 2
            sums[j][i] = part ? FMA((ACC)(-a[i].y, a[i].x), b[j].yy, sums[j][i]) : FMA(a[i], b[j].xx, sums[j][i]);
#elif IS_COMPLEX && ORDER == 3
            sums[j][i] = part ? FMA(a[i].yy, (ACC)(-b[j].y, b[j].x), sums[j][i]) : FMA(a[i].xx, b[j], sums[j][i]);
#else
            sums[j][i] = multiply_add(a[i], b[j], sums[j][i]);
#endif
        }
    }
}

INLINE void emit_runs(const Target *target, const int way, ACC sums[TN][TM]) {
    enum { DOWN = TM / EMIT_RUN, TOGETHER = MIN(DOWN * TN, FETCHED_RUNS) };
#define PLACE(run) (run) % DOWN * EMIT_RUN * ITEMS_M, (run) / DOWN / B_READ_RUN * B_READ_RUN * ITEMS_N + (run) / DOWN % B_READ_RUN
    UNROLL for (int first = 0; first < DOWN * TN; first += TOGETHER) {
        Outputs old[TOGETHER];
        UNROLL for (int i = 0; i < TOGETHER; i++) old[i] = fetch(target, way, PLACE(first + i));
        UNROLL for (int i = 0; i < TOGETHER; i++) {
            Sums run;
            UNROLL for (int e = 0; e < EMIT_RUN; e++) run.at[e] = sums[(first + i) / DOWN][(first + i) % DOWN * EMIT_RUN + e];
            emit(target, way, PLACE(first + i), run, old[i]);
        }
    }
}

kernel MANY_REGISTERS __attribute__((reqd_work_group_size(THREADS, 1, 1)))
void gemm_tiles(GEMM_ARGUMENTS) {
    local ACC stages[STAGES * STAGE] __attribute__((aligned(16)));
    // PoCL 3.1 may run the last statements of a work-group that has returned before its barriers.
    const bool is_spare = IS_SPARE(get_group_id(0));
    if (is_spare && !ON_CPU) return;
    const Piece piece = FIND_PIECE(is_spare ? 0 : get_group_id(0));
    const int steps = (piece.depth + BK - 1) / BK;

    // Neighbours share their rows in pairs and their columns in pairs, which halves the cost of
    // wide local reads. Nothing else depends on this order.
    const uint id = get_local_id(0), block = id / (PAIR * LANES_M);
    const int row = (id / PAIR % LANES_M + block / (ITEMS_N / PAIR) * LANES_M) * A_READ_RUN;
    const int col = (id % PAIR + block % (ITEMS_N / PAIR) * PAIR) * B_READ_RUN;

    A_Loader a_loader;
    B_Loader b_loader;
    A_start(&a_loader, a + piece.a, &g.a, piece.rows);
    B_start(&b_loader, b + piece.b, &g.b, piece.cols);
#if A_GATHERS
    A_aim(&a_loader, &g, &piece, a, scratch);
#endif

    // The last tile, which may be ragged, goes first, so that the loop checks no bounds.
    const long last = (long)(steps - 1) * BK;
    A_fetch(&a_loader, stages, last, piece.depth - last, true);
    B_fetch(&b_loader, stages + A_TILE, last, piece.depth - last, true);
#if PIPELINED
    COMMIT_COPIES();
    UNROLL for (int stage = 1; stage < STAGES - 1; stage++) {
        if (A_ASYNC && stage < steps) A_fetch_next(&a_loader, stages + stage * STAGE);
        if (B_ASYNC && stage < steps) B_fetch_next(&b_loader, stages + stage * STAGE + A_TILE);
        COMMIT_COPIES();
    }
    A_store(&a_loader, stages);
    B_store(&b_loader, stages + A_TILE);
    if (!A_ASYNC && steps > 1) A_fetch_next(&a_loader, stages);
    if (!B_ASYNC && steps > 1) B_fetch_next(&b_loader, stages);
    AWAIT_COPIES(STAGES - 2);
    barrier(CLK_LOCAL_MEM_FENCE);
    EXPECT_C(THREADS);
#endif

    ACC sums[TN][TM], a_numbers[2][TM], b_numbers[2][TN];
    UNROLL for (int j = 0; j < TN; j++) {
        UNROLL for (int i = 0; i < TM; i++) sums[j][i] = ZERO;
    }
    local const ACC *a_first = stages + row, *b_first = stages + A_TILE + col;
#if PIPELINED
    A_read(a_numbers[0], a_first, 0);
    B_read(b_numbers[0], b_first, 0);

    int current = 0, spent = (STAGES - 1) * STAGE;
    _Pragma("unroll 1") for (int left = steps; left > 0; left--) {
        if (A_ASYNC && left >= STAGES) A_fetch_next(&a_loader, stages + spent);
        if (B_ASYNC && left >= STAGES) B_fetch_next(&b_loader, stages + spent + A_TILE);
        COMMIT_COPIES();
        UNROLL for (int depth = 0; depth < BK; depth++) {
            if (depth == BK - 1) {
                spent = current;
                const int hop = current == (STAGES - 1) * STAGE ? -current : STAGE;
                current += hop;
                a_first += hop;
                b_first += hop;
                // After the last tile these store and read leftovers, which nothing uses.
                A_store(&a_loader, stages + current);
                B_store(&b_loader, stages + current + A_TILE);
                // Loads into registers start here: after the barrier, a compiler would put them off.
                if (!A_ASYNC && left > 2) A_fetch_next(&a_loader, stages);
                if (!B_ASYNC && left > 2) B_fetch_next(&b_loader, stages);
                AWAIT_COPIES(STAGES - 2);
                barrier(CLK_LOCAL_MEM_FENCE);
            }
            A_read(a_numbers[(depth + 1) % 2], a_first, (depth + 1) % BK);
            B_read(b_numbers[(depth + 1) % 2], b_first, (depth + 1) % BK);
            add_products(sums, a_numbers[depth % 2], b_numbers[depth % 2]);
        }
    }
#else
    // No branch follows the products. AMD's compiler would move them past it, and hold a whole tile's
    // numbers in registers meanwhile.
    int current = 0;
    _Pragma("unroll 1") for (int left = steps; left > 0; left--, current = STAGE - current) {
        A_store(&a_loader, stages + current);
        B_store(&b_loader, stages + current + A_TILE);
        if (left > 1) {
            A_fetch_next(&a_loader, stages);
            B_fetch_next(&b_loader, stages);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLL for (int depth = 0; depth < BK; depth++) {
            A_read(a_numbers[0], a_first + current, depth);
            B_read(b_numbers[0], b_first + current, depth);
            add_products(sums, a_numbers[0], b_numbers[0]);
        }
    }
#endif

    if (is_spare) return;
    const Target target = FIND_TARGET(row, col);
#define EACH_RUN(way) emit_runs(&target, way, sums)
    WRITE_PIECE(EACH_RUN)
}
