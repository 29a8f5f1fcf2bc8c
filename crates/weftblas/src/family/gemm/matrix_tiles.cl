// The portable main loop for a tile instruction: each warp sums WM x WN of a BM x BN tile, while the next
// tile waits in registers. Plain OpenCL C 1.2, but for the instruction itself.
//
// With two STAGES of local memory a step has one barrier, and with one it has two. With AHEAD, a warp reads
// each slice while it multiplies the one before.

enum {
    STAGE_BYTES = A_TILE_BYTES + B_TILE_BYTES,
    SLICES = BK / SLICE_DEPTH,
    DOWN = WM / BLOCK_ROWS,
    ACROSS = WN / BLOCK_COLS,
};

#ifndef KERNEL_ATTRIBUTES
#define KERNEL_ATTRIBUTES
#endif

// AMD's compiler would start to turn the next tile early in a step, and so wait for its loads there.
#if defined(__AMDGCN__)
#define KEEP_ORDER() __builtin_amdgcn_sched_barrier(0)
#else
#define KEEP_ORDER()
#endif

INLINE void multiply_slice(ACC sums[ACROSS][DOWN * BLOCK_SUMS], const Read *a, const Read *b) {
    UNROLL for (int j = 0; j < ACROSS; j++) {
        UNROLL for (int along = 0; along < DOWN; along++) {
            // To and fro, so that each product shares an operand with the one before.
            const int i = j % 2 ? DOWN - 1 - along : along;
            multiply_block(sums[j] + BLOCK_SUMS * i, b + B_READS(BLOCK_COLS) * j, a + A_READS(BLOCK_ROWS) * i);
        }
    }
}

kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) KERNEL_ATTRIBUTES
void gemm_matrix_tiles(GEMM_ARGUMENTS) {
    local uint4 memory[STAGES * STAGE_BYTES / 16] __attribute__((aligned(128)));
    local uchar *const stages = (local uchar *)memory;
    if (IS_SPARE(get_group_id(0))) return;
    const Piece piece = FIND_PIECE(get_group_id(0));
    const int steps = (piece.depth + BK - 1) / BK;
    const uint warp = get_local_id(0) / WARP;
    const int row = warp % (BM / WM) * WM, col = warp / (BM / WM) * WN;

    A_Loader a_loader;
    B_Loader b_loader;
    A_start(&a_loader, &g, &piece, a + piece.a, scratch);
    B_start(&b_loader, &g, &piece, b + piece.b, scratch);

#define FETCH(ahead, depth) A_fetch(&a_loader, &g, ahead, depth), B_fetch(&b_loader, &g, ahead, depth)
#define FETCH_NEXT() FETCH(0, BK), A_advance(&a_loader, &g), B_advance(&b_loader, &g)
#define STORE() A_store(&a_loader, &g, stages + current), B_store(&b_loader, &g, stages + current + A_TILE_BYTES)
#define READ(slice) \
    A_read(a_slices[AHEAD * (slice) % 2], stages + current, row, slice), \
    B_read(b_slices[AHEAD * (slice) % 2], stages + current + A_TILE_BYTES, col, slice)
#define MULTIPLY(slice) multiply_slice(sums, a_slices[AHEAD * (slice) % 2], b_slices[AHEAD * (slice) % 2])
// After the last tile, this stores leftovers, which nothing uses.
#define STORE_NEXT() \
    KEEP_ORDER(); \
    if (STAGES == 1) barrier(CLK_LOCAL_MEM_FENCE); \
    current = (STAGES - 1) * STAGE_BYTES - current; \
    if (left > 1 || (A_VECTORS && B_VECTORS)) STORE()

    ACC sums[ACROSS][DOWN * BLOCK_SUMS] __attribute__((aligned(32)));
    UNROLL for (int j = 0; j < ACROSS; j++) {
        UNROLL for (int i = 0; i < DOWN * BLOCK_SUMS; i++) sums[j][i] = ZERO;
    }
    Read a_slices[1 + AHEAD][A_READS(WM)], b_slices[1 + AHEAD][B_READS(WN)];
    int current = 0;

    // The last tile, which may be ragged, goes first, so that the loop checks no depth.
    const long last = (long)(steps - 1) * BK;
    FETCH(last, piece.depth - last);
    STORE();
#if AHEAD
    if (steps > 1) FETCH_NEXT();
    barrier(CLK_LOCAL_MEM_FENCE);
    READ(0);
    _Pragma("unroll 1") for (int left = steps; left > 0; left--) {
        UNROLL for (int slice = 0; slice < SLICES - 1; slice++) READ(slice + 1), MULTIPLY(slice);
        STORE_NEXT();
        // Loads start here: after the barrier, NVIDIA's compiler would put them off.
        if (left > 2) FETCH_NEXT();
        barrier(CLK_LOCAL_MEM_FENCE);
        READ(0);
        MULTIPLY(SLICES - 1);
    }
#elif STAGES == 2 && defined(LOADS_PASS_BARRIERS)
    // Each operand is stored beside the products of one slice, and its next loads start at once. A step's
    // last slice is multiplied after the next barrier, beside the first reads; at first it is zeros.
#define REFILL(operand, loader, offset, slice_number) \
    if (slice == MAX(slice_number, 0)) { \
        if (left > 1 || operand##_VECTORS) operand##_store(&loader, &g, stages + STAGE_BYTES - current + offset); \
        operand##_fetch(&loader, &g, 0, left > 2 ? BK : 0); \
        operand##_advance(&loader, &g); \
    }
    const Read nothing = {0};
    UNROLL for (int i = 0; i < A_READS(WM); i++) a_slices[0][i] = nothing;
    UNROLL for (int i = 0; i < B_READS(WN); i++) b_slices[0][i] = nothing;
    if (steps > 1) FETCH_NEXT();
    _Pragma("unroll 1") for (int left = steps; left > 0; left--, current = STAGE_BYTES - current) {
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLL for (int slice = 0; slice < SLICES; slice++) {
            MULTIPLY(slice);
            READ(slice);
            REFILL(A, a_loader, 0, SLICES - 4)
            REFILL(B, b_loader, A_TILE_BYTES, SLICES - 3)
        }
    }
    MULTIPLY(0);
#else
    _Pragma("unroll 1") for (int left = steps; left > 0; left--) {
        // A Radeon's barrier waits for all loads, so they start after it.
        barrier(CLK_LOCAL_MEM_FENCE);
        if (left > 1) FETCH_NEXT();
        UNROLL for (int slice = 0; slice < SLICES; slice++) READ(slice), MULTIPLY(slice);
        STORE_NEXT();
    }
#endif

    const Target target = FIND_TARGET(row + lane_row(), col + lane_col());
#define EACH_BLOCK(way) UNROLL for (int j = 0; j < ACROSS; j++) emit_blocks(&target, way, BLOCK_COLS * j, sums[j], DOWN)
    WRITE_PIECE(EACH_BLOCK)
}
