// The main loop for a tile instruction: each warp sums WM x WN of a BM x BN tile, while STAGES - 1 later tiles
// are on their way to local memory.

enum {
    STAGE_BYTES = A_TILE_BYTES + B_TILE_BYTES,
    SLICES = BK / SLICE_DEPTH,
    DOWN = WM / BLOCK_ROWS,
    ACROSS = WN / BLOCK_COLS,
    BLOCK_SUMS = BLOCK_ROWS * BLOCK_COLS / WARP,
};

kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))
void gemm_mma(GEMM_ARGUMENTS) {
    local uchar stages[STAGES * STAGE_BYTES] __attribute__((aligned(128)));
    if (IS_SPARE(get_group_id(0))) return;
    const Piece piece = FIND_PIECE(get_group_id(0));
    const int steps = (piece.depth + BK - 1) / BK;
    const int last_depth = piece.depth - (long)(steps - 1) * BK;
    const uint warp = get_local_id(0) / WARP;
    const int row = warp % (BM / WM) * WM, col = warp / (BM / WM) * WN;

    A_Loader a_loader;
    B_Loader b_loader;
    A_start(&a_loader, a + piece.a, &g.a, piece.rows, row);
    B_start(&b_loader, b + piece.b, &g.b, piece.cols, col);
#if A_GATHERS
    Gatherer gatherer;
    start_gathering(&gatherer, &g, &piece, a, scratch);
#endif

    // Tiles past the last have no depth, and so are zeros that cost no read.
#define DEPTH_OF(steps_left) ((steps_left) > 1 ? BK : (steps_left) == 1 ? last_depth : 0)
    _Pragma("unroll 1") for (int stage = 0; stage < STAGES - 1; stage++) {
        FETCH_A(stages + stage * STAGE_BYTES, DEPTH_OF(steps - stage), 0, 1);
        B_fetch(&b_loader, stages + stage * STAGE_BYTES + A_TILE_BYTES, DEPTH_OF(steps - stage), 0, 1);
        STORE_A(stages + stage * STAGE_BYTES);
        COMMIT_COPIES();
    }
    EXPECT_C(THREADS);
    ACC sums[ACROSS][DOWN * BLOCK_SUMS];
    UNROLL for (int j = 0; j < ACROSS; j++) {
        UNROLL for (int i = 0; i < DOWN * BLOCK_SUMS; i++) sums[j][i] = ZERO;
    }
    AWAIT_COPIES(STAGES - 2);
    barrier(CLK_LOCAL_MEM_FENCE);

    Fragment a_fragments[2][FRAGMENTS(WM)], b_fragments[2][FRAGMENTS(WN)];
    A_read(&a_loader, a_fragments[0], stages, 0);
    B_read(&b_loader, b_fragments[0], stages + A_TILE_BYTES, 0);

    int current = 0, spent = (STAGES - 1) * STAGE_BYTES;
    _Pragma("unroll 1") for (int left = steps; left > 0; left--) {
        const int depth = DEPTH_OF(left - (STAGES - 1));
        UNROLL for (int slice = 0; slice < SLICES; slice++) {
            if (slice == SLICES - 1) {
                STORE_A(stages + spent);
                COMMIT_COPIES();
                AWAIT_COPIES(STAGES - 2);
                barrier(CLK_LOCAL_MEM_FENCE);
                spent = current;
                current = current == (STAGES - 1) * STAGE_BYTES ? 0 : current + STAGE_BYTES;
            }
            A_read(&a_loader, a_fragments[(slice + 1) % 2], stages + current, (slice + 1) % SLICES);
            B_read(&b_loader, b_fragments[(slice + 1) % 2], stages + current + A_TILE_BYTES, (slice + 1) % SLICES);
            if (slice < SLICES - 1) {
                FETCH_A(stages + spent, depth, slice, SLICES - 1);
                B_fetch(&b_loader, stages + spent + A_TILE_BYTES, depth, slice, SLICES - 1);
            }
            UNROLL for (int j = 0; j < ACROSS; j++) {
                UNROLL for (int along = 0; along < DOWN; along++) {
                    const int i = j % 2 ? DOWN - 1 - along : along;
                    multiply_block(sums[j] + BLOCK_SUMS * i, b_fragments[slice % 2] + FRAGMENTS(BLOCK_COLS) * j,
                                   a_fragments[slice % 2] + FRAGMENTS(BLOCK_ROWS) * i);
                }
            }
        }
    }
    // Local memory goes to another work-group next, so no copy may still be landing in it.
    AWAIT_COPIES(0);

    const Target target = FIND_TARGET(row + lane_row(), col + lane_col());
#define EACH_BLOCK(way) UNROLL for (int j = 0; j < ACROSS; j++) emit_blocks(&target, way, BLOCK_COLS * j, sums[j], DOWN)
    WRITE_PIECE(EACH_BLOCK)
}
