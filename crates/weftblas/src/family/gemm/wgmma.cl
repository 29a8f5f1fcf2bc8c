// The Hopper main loop. Work-groups stay resident and take piece after piece. Each group of four
// warps sums 64 columns. The tile's sides are run-time values, so that one program fills any wave.

// How wgmma finds a tile: its address, the strides between squares and between groups of 8 lines,
// all in units of 16 bytes, and the 128-byte swizzle.
INLINE ulong describe_tile(uint tile, const bool k_major) {
    return upsample((uint)(1 << 30 | 1024 / 16), tile / 16 + ((k_major ? 1 : SQUARE_BYTES / 16) << 16));
}

#define SUM_PIECE(height) \
    case height / 16: \
        _Pragma("unroll 1") for (int step = 0; step < steps; step++) { \
            const uint tile = base + ring.stage * stage_bytes(&pipeline); \
            ulong a_tile = describe_tile(tile, A_K_MAJOR), b_tile = describe_tile(tile + b_start, B_K_MAJOR); \
            uint keep = step; \
            barrier_await(base + FILLED + 8 * ring.stage, ring.parity); \
            SEE_GATHERED(); \
            MULTIPLY_ASYNC(height, b_tile, a_tile, keep); \
            /* This tile's products run on while the one before is handed back. */ \
            AWAIT_PRODUCTS(1); \
            if (step > 0 && lane == 0) barrier_arrive(base + EMPTIED + 8 * previous); \
            previous = ring.stage; \
            advance(&ring, &pipeline); \
        } \
        AWAIT_PRODUCTS(0); \
        break;

// A group of warps whose columns are all past a ragged group's end only hands the tiles back.
#define PASS_PIECE \
    default: \
        _Pragma("unroll 1") for (int step = 0; step < steps; step++) { \
            barrier_await(base + FILLED + 8 * ring.stage, ring.parity); \
            if (step > 0 && lane == 0) barrier_arrive(base + EMPTIED + 8 * previous); \
            previous = ring.stage; \
            advance(&ring, &pipeline); \
        }

kernel __attribute__((reqd_work_group_size(32 * SUMMING_WARPS + 128, 1, 1)))
void gemm_wgmma(GEMM_ARGUMENTS, const Pipeline pipeline) {
    // The swizzle works on addresses, so tiles start on a multiple of 1024.
    local uint memory[LOCAL_BYTES / 4] __attribute__((aligned(1024)));
    const uint base = SHARED_ADDRESS(memory);
    const uint lane = get_local_id(0) % 32;
    // Read from one lane, the compiler knows it to be the same in all.
    uint warp = get_local_id(0) / 32;
    asm volatile("shfl.sync.idx.b32 %0, %0, 0, 31, -1;" : "+r"(warp));

    const bool is_b = warp % 2;
    global uchar *map = (global uchar *)scratch + pipeline.maps_offset + (2 * get_group_id(0) + is_b) * MAP_BYTES;
    if (warp / 2 == SUMMING_WARPS / 2 && (is_b || !A_GATHERS)) {
        // A tensor's parts are chosen one by one, so that both warps run the same instructions.
#define OWN(part) (is_b ? pipeline.b.part : pipeline.a.part)
        const Tensor tensor = {OWN(offset), OWN(line_stride), OWN(batch_stride), OWN(elements), OWN(lines), OWN(batch), OWN(box_lines)};
        make_map(map, base + MAPS + is_b * MAP_BYTES, is_b ? b : a, tensor);
    }
    if (get_local_id(0) < pipeline.stages) {
        barrier_init(base + FILLED + 8 * lane, FEEDERS);
        barrier_init(base + EMPTIED + 8 * lane, pipeline.busy_warps);
        if (lane < 2) barrier_init(base + STAGED + 8 * lane, lane ? 2 : pipeline.busy_warps);
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (warp >= pipeline.busy_warps) {
#if A_GATHERS
        if (warp >= SUMMING_WARPS) feed_patches(PLACING, &pipeline, a, warp == SUMMING_WARPS + 1, map, base);
#else
        if (warp == SUMMING_WARPS) feed(PLACING, &pipeline, false, map, base);
        else if (warp == SUMMING_WARPS + 1) feed(PLACING, &pipeline, true, map, base);
#if IS_STAGED
        else if (warp > SUMMING_WARPS && pipeline.hands_over) store_handed_over(PLACING, &pipeline, c, base, warp % 2);
#endif
#endif
        return;
    }

    Ring ring = {0, 0};
    uint stored_parity = 1;
    const uint b_start = pipeline.a_bytes + warp / 4 * SQUARE_BYTES;
    ACC sums[BM / 2];
    UNROLL for (int i = 0; i < BM / 2; i++) sums[i] = 0;
    EACH_PIECE(index) {
        barrier_await(base + FILLED + 8 * ring.stage, ring.parity);
        const Piece piece = read_note(&g, base + NOTES + 32 * ring.stage, alpha, beta);
        const int steps = (piece.depth + BK - 1) / BK;
        uint previous = 0;
        EXPECT_C(32 * pipeline.busy_warps);
        pin(sums);
#if FORM == RAGGED
        switch (warp / 4 * 64 < piece.cols ? (piece.rows + 15) / 16 : 0) { HEIGHTS(SUM_PIECE) PASS_PIECE }
#else
        switch ((piece.rows + 15) / 16) { HEIGHTS(SUM_PIECE) }
#endif
        pin(sums);
        if (lane == 0) barrier_arrive(base + EMPTIED + 8 * previous);

#if IS_SCALED
        if (piece.partial < 0) {
            // Among the stores, the scales' loads would find no registers.
            Target own = FIND_TARGET(lane % 4 * 2, 16 * warp + lane / 4);
            UNROLL for (int i = 0; i < BM / 2; i++) {
                if (i % 16 == 0) KEEP_IN_LOOP("+l"(own.row_scale_stride));
                sums[i] = as_uint(with_scales(&own, i / 4 * 8 + i % 2, i / 2 % 2 * 8, sums[i]));
            }
        }
#endif
#if IS_STAGED
        if (is_staged(&g, &piece)) {
            const Target target = FIND_TARGET(lane % 4 * 2, 16 * warp + lane / 4);
            const bool hands_over = is_handed_over(&pipeline, index, pieces);
            barrier_await(base + STORED, stored_parity);
            emit_staged(&target, &pipeline, sums, staged_columns(&pipeline, base, 16 * warp), hands_over);
            SYNC_WARP();
            if (hands_over && lane == 0) barrier_arrive(base + STAGED);
            stored_parity ^= hands_over;
            continue;
        }
#endif
        const Target target = FIND_TARGET(lane_row(), 16 * warp + lane_col());
#define EACH_BLOCK(way) emit_blocks(&target, way, 0, sums, BM / 8)
#if IS_STAGED
        // Residues and convolutions are always staged.
        if (piece.partial >= 0) EACH_BLOCK(PARTIAL); else if (OUT_IS_HALF && !A_GATHERS) EACH_BLOCK(CHECKED);
#else
        WRITE_PIECE(EACH_BLOCK)
#endif
    }
}
