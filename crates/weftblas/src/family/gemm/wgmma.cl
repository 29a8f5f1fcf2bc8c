// The Hopper main loop. Work-groups stay resident and take piece after piece. One warp keeps a
// ring of tiles coming with tensor copies, and each group of four other warps sums 64 columns.

enum {
    SUMMING_WARPS = BN / 16,
    // A tile's lines are 128 bytes. One that is not K-major comes as squares of BK rows.
    SQUARE_BYTES = 64 * 128,
    A_BYTES = (A_K_MAJOR ? BM : (BM + 63) / 64 * 64) * 128,
    STAGE_BYTES = A_BYTES + BN * 128,
    // Local memory after the stages.
    MAPS = STAGES * STAGE_BYTES,
    FILLED = MAPS + 2 * MAP_BYTES,
    EMPTIED = FILLED + 8 * STAGES,
    LOCAL_BYTES = EMPTIED + 8 * STAGES,
};

typedef struct { Tensor a, b; ulong maps_offset; } Tensors;

typedef struct { uint stage, parity; } Ring;

INLINE void advance(Ring *ring) {
    if (++ring->stage == STAGES) {
        ring->stage = 0;
        ring->parity ^= 1;
    }
}

INLINE void copy_tile(uint to, global const void *map, const bool k_major, const int side, int row, int k, int member, uint barrier) {
    if (k_major) {
        copy_box(to, map, k, row, member, barrier);
    } else {
        UNROLL for (int i = 0; i * 64 < side; i++) copy_box(to + i * SQUARE_BYTES, map, row + 64 * i, k, member, barrier);
    }
}

// How wgmma finds slice `slice` of a tile: its address, the strides between squares and between
// groups of 8 lines, all in units of 16 bytes, and the 128-byte swizzle.
INLINE ulong describe_slice(uint tile, const bool k_major, const int slice) {
    const uint start = tile / 16 + slice * (k_major ? 32 : 16 * 128) / 16;
    return upsample((uint)(1 << 30 | 1024 / 16), start + ((k_major ? 1 : SQUARE_BYTES / 16) << 16));
}

INLINE void feed(const Gemm *g, const Tensors *tensors, global const uchar *maps, uint base) {
    Ring ring = {0, 1};
    for (uint index = get_group_id(0); index < g->whole + g->rest * g->splits; index += get_num_groups(0)) {
        const Piece piece = find_piece(g, index, ZERO, ZERO, 0);
        const int a_member = tensors->a.batch > 1 ? piece.batch : 0, b_member = tensors->b.batch > 1 ? piece.batch : 0;
        const int end = piece.first_k + piece.depth;
        _Pragma("unroll 1") for (int k = piece.first_k; k < end; k += BK) {
            const uint tile = base + ring.stage * STAGE_BYTES, filled = base + FILLED + 8 * ring.stage;
            barrier_await(base + EMPTIED + 8 * ring.stage, ring.parity);
            barrier_expect(filled, STAGE_BYTES);
            copy_tile(tile, maps, A_K_MAJOR, BM, piece.row, k, a_member, filled);
            copy_tile(tile + A_BYTES, maps + MAP_BYTES, B_K_MAJOR, BN, piece.col, k, b_member, filled);
            advance(&ring);
        }
    }
}

kernel __attribute__((reqd_work_group_size(32 * SUMMING_WARPS + 32, 1, 1)))
void gemm_wgmma(GEMM_ARGUMENTS, const Tensors tensors) {
    // The swizzle works on addresses, so tiles start on a multiple of 1024.
    local uint memory[(LOCAL_BYTES + 1024) / 4] __attribute__((aligned(16)));
    const uint base = (SHARED_ADDRESS(memory) + 1023) & ~1023;
    const uint lane = get_local_id(0) % 32;
    // Read from one lane, the compiler knows it to be the same in all.
    uint warp = get_local_id(0) / 32;
    asm volatile("shfl.sync.idx.b32 %0, %0, 0, 31, -1;" : "+r"(warp));

    if (get_local_id(0) < STAGES) {
        barrier_init(base + FILLED + 8 * lane, 1);
        barrier_init(base + EMPTIED + 8 * lane, SUMMING_WARPS);
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    }
    if (warp == SUMMING_WARPS) {
        asm volatile("st.shared.u64 [%0], 0;" :: "r"(base + MAPS + 8 * lane) : "memory");
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    if (warp == SUMMING_WARPS) {
        global uchar *maps = (global uchar *)scratch + tensors.maps_offset + get_group_id(0) * 2 * MAP_BYTES;
        if (lane == 0) {
            describe_tensor(base + MAPS, a, tensors.a);
            describe_tensor(base + MAPS + MAP_BYTES, b, tensors.b);
        }
        asm volatile("bar.warp.sync -1;" ::: "memory");
        publish_map(maps, base + MAPS);
        publish_map(maps + MAP_BYTES, base + MAPS + MAP_BYTES);
        acquire_map(maps);
        acquire_map(maps + MAP_BYTES);
        asm volatile("bar.warp.sync -1;" ::: "memory");
        if (lane == 0) feed(&g, &tensors, maps, base);
        return;
    }

    Ring ring = {0, 0};
    float sums[BM / 2];
    UNROLL for (int i = 0; i < BM / 2; i++) sums[i] = 0;
    for (uint index = get_group_id(0); index < g.whole + g.rest * g.splits; index += get_num_groups(0)) {
        const Piece piece = FIND_PIECE(index);
        const int steps = (piece.depth + BK - 1) / BK;
        uint previous = 0;
        EXPECT_C(32 * SUMMING_WARPS);
        pin(sums);
        _Pragma("unroll 1") for (int step = 0; step < steps; step++) {
            const uint tile = base + ring.stage * STAGE_BYTES;
            barrier_await(base + FILLED + 8 * ring.stage, ring.parity);
            BEGIN_PRODUCTS();
            UNROLL for (int slice = 0; slice < 4; slice++) {
                multiply_async(sums, describe_slice(tile + A_BYTES + warp / 4 * SQUARE_BYTES, B_K_MAJOR, slice),
                               describe_slice(tile, A_K_MAJOR, slice), slice > 0 || step > 0);
            }
            COMMIT_PRODUCTS();
            // This tile's products run on while the one before is handed back.
            AWAIT_PRODUCTS(1);
            if (step > 0 && lane == 0) barrier_arrive(base + EMPTIED + 8 * previous);
            previous = ring.stage;
            advance(&ring);
        }
        AWAIT_PRODUCTS(0);
        pin(sums);
        if (lane == 0) barrier_arrive(base + EMPTIED + 8 * previous);

        const Target target = FIND_TARGET(lane_row(), 16 * warp + lane_col());
#define EACH_BLOCK(way) emit_blocks(&target, way, 0, sums, BM / 8)
        WRITE_PIECE(EACH_BLOCK)
    }
}
