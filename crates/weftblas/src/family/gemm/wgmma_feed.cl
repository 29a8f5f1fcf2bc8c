// The Hopper loop's ring of stages, and the two warps that keep it filled.

enum {
    SUMMING_WARPS = BN / 16,
    // A tile's lines are 128 bytes. One that is not K-major comes as squares of BK lines.
    SQUARE_BYTES = 64 * 128,
    // The end of local memory: two tensor maps, barriers, and a note for each stage.
    MAPS = LOCAL_BYTES - 1024,
    FILLED = MAPS + 2 * MAP_BYTES,
    EMPTIED = FILLED + 120,
    STAGED = EMPTIED + 120,
    STORED = STAGED + 8,
    NOTES = STORED + 8,
};

typedef struct {
    Tensor a, b;
    ulong maps_offset;
    uint stages, a_bytes, staged_rows, hands_over;
    // Narrow tiles leave some groups of summing warps idle.
    uint busy_warps, unused;
} Pipeline;

typedef struct { uint stage, parity; } Ring;

INLINE void advance(Ring *ring, const Pipeline *pipeline) {
    if (++ring->stage == pipeline->stages) {
        ring->stage = 0;
        ring->parity ^= 1;
    }
}

INLINE uint stage_bytes(const Pipeline *pipeline) { return pipeline->a_bytes + pipeline->busy_warps * 16 * 128; }

// Pieces are found as in any loop, with the names of the kernel's arguments.
#if FORM == RAGGED
#define PLACING_PARAMETERS const Gemm g, const Groups groups, global const ACC *scratch, const FINAL alpha, const FINAL beta
#define PLACING g, groups, scratch, alpha, beta
#else
#define PLACING_PARAMETERS const Gemm g, global const Member *members, const FINAL alpha, const FINAL beta
#define PLACING g, members, alpha, beta
#endif

#define ALL_PIECES PIECES(g.whole + g.rest * g.splits)
#define EACH_PIECE(index) for (uint index = get_group_id(0), pieces = ALL_PIECES; index < pieces; index += get_num_groups(0))

// Finding a piece takes divisions, for which the summing warps would stop. So it comes with its first tile.
INLINE void write_note(uint note, const Piece *piece) {
    asm volatile("st.shared.v4.u32 [%0], {%1, %2, %3, %4}; st.shared.v4.u32 [%0 + 16], {%5, %6, %7, %8};"
                 :: "r"(note), "r"((uint)piece->row), "r"((uint)piece->col), "r"((uint)piece->batch), "r"((uint)piece->depth),
                    "r"(piece->partial), "r"(piece->skew), "r"(piece->rows | piece->cols << 16), "r"((uint)is_zero(piece->alpha)) : "memory");
}

INLINE Piece read_note(const Gemm *g, uint note, FINAL alpha, FINAL beta) {
    uint row, col, batch, depth, sides, is_blank;
    Piece piece;
    asm volatile("ld.shared.v4.u32 {%0, %1, %2, %3}, [%8]; ld.shared.v4.u32 {%4, %5, %6, %7}, [%8 + 16];"
                 : "=r"(row), "=r"(col), "=r"(batch), "=r"(depth), "=r"(piece.partial), "=r"(piece.skew), "=r"(sides), "=r"(is_blank)
                 : "r"(note) : "memory");
    piece.alpha = FORM == RAGGED && is_blank ? 0 : alpha, piece.beta = beta;
    piece.row = row, piece.col = col, piece.batch = batch, piece.depth = depth;
    piece.rows = sides & 0xffff, piece.cols = sides >> 16;
    piece.c = offset_of(&g->c, row, col, batch);
    return piece;
}

// A whole warp makes an operand's tensor map, by way of a `draft` in local memory.
INLINE void make_map(global uchar *map, uint draft, global const T *buffer, const Tensor tensor) {
    const uint lane = get_local_id(0) % 32;
    asm volatile("st.shared.u32 [%0], 0; bar.warp.sync -1;" :: "r"(draft + 4 * lane) : "memory");
    if (lane == 0) describe_tensor(draft, buffer, tensor);
    asm volatile("bar.warp.sync -1;" ::: "memory");
    publish_map(map, draft);
    acquire_map(map);
    asm volatile("bar.warp.sync -1;" ::: "memory");
}

// One warp brings all tiles of one operand with tensor copies.
INLINE void feed(PLACING_PARAMETERS, const Pipeline *pipeline, const bool is_b, global const uchar *map, uint base) {
    const Tensor tensor = is_b ? pipeline->b : pipeline->a;
    Ring ring = {0, 1};
    EACH_PIECE(index) {
        const Piece piece = FIND_PIECE(index);
        const bool k_major = is_b ? B_K_MAJOR : A_K_MAJOR;
        const int member = tensor.batch > 1 ? piece.batch : 0, row = is_b ? piece.col : piece.row;
        const int squares = ((is_b ? piece.cols : piece.rows) + 63) / 64, end = piece.first_k + piece.depth;
        _Pragma("unroll 1") for (int k = piece.first_k; k < end; k += BK) {
            const uint tile = base + ring.stage * stage_bytes(pipeline) + is_b * pipeline->a_bytes, filled = base + FILLED + 8 * ring.stage;
            barrier_await(base + EMPTIED + 8 * ring.stage, ring.parity);
            if (!is_b && k == (int)piece.first_k) write_note(base + NOTES + 32 * ring.stage, &piece);
            barrier_expect(filled, k_major ? 128 * tensor.box_lines : squares * SQUARE_BYTES);
            if (k_major) copy_box(tile, map, k, row, member, filled);
            UNROLL for (int i = 0; i < (k_major ? 0 : is_b ? BN : BM) / 64; i++) {
                if (i < squares) copy_box(tile + i * SQUARE_BYTES, map, row + 64 * i, k, member, filled);
            }
            advance(&ring, pipeline);
        }
    }
}

