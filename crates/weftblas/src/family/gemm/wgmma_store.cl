// Writes 16-bit elements by way of local memory, so that each column leaves in one piece. Two spare warps
// can take over the last rows of a tile, while the others already sum the next.

#define IS_STAGED (OUT_BYTES == 2)

#if IS_STAGED
#define SYNC_WARP() asm volatile("bar.warp.sync -1;" ::: "memory")

// Two neighbouring rows of a column, finished and rounded.
INLINE uint finish_pair(const Target *target, int row, int col, const ACC *sums) {
    FINAL values[2];
    UNROLL for (int i = 0; i < 2; i++) {
        values[i] = scaled(target, row + i, col, sums[i]);
        if (!BIAS || is_written(target, CHECKED, row + i, col)) values[i] = bias_and_activate(target, row + i, col, values[i]);
    }
#if OUT_DTYPE == I16
    return values[0] | values[1] << 16;
#else
    uint pair;
    if (OUT_DTYPE == F16) asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(values[1]), "f"(values[0]));
    else asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(values[1]), "f"(values[0]));
    return pair;
#endif
}

INLINE uint load_staged(uint address) {
    uint element;
    asm volatile("ld.shared.u16 %0, [%1];" : "=r"(element) : "r"(address) : "memory");
    return element;
}

INLINE bool is_staged(const Gemm *g, const Piece *piece) {
    return piece->partial < 0 && is_zero(piece->beta) && (C_VECTORS || A_GATHERS || g->c.row == 1) && (FORM != TRIANGULAR || is_whole(g, piece));
}

INLINE bool is_handed_over(const Pipeline *pipeline, uint index, uint pieces) {
    return !A_GATHERS && pipeline->hands_over && index + get_num_groups(0) < pieces;
}

// The first of the last rows, which local memory holds all at once.
INLINE int last_pass(const Pipeline *pipeline, int rows) { return (max(rows - (int)pipeline->staged_rows, 0) + 63) & -64; }

// The padding spreads the columns over the banks.
INLINE uint staged_pitch(const Pipeline *pipeline) { return 2 * pipeline->staged_rows + 16; }

INLINE uint staged_columns(const Pipeline *pipeline, uint base, int col) {
    return base + pipeline->stages * stage_bytes(pipeline) + col * staged_pitch(pipeline);
}

// A warp moves `rows` rows of up to 16 columns from `staged`, where columns lie `pitch` bytes apart. Where a
// row goes is `c` plus its number, or in a convolution what the `target` says of the row `shift` further on.
#define ROW_AT(row) (A_GATHERS ? element_of(target, (row) + shift.x, shift.y) : c + (row))

INLINE void store_staged(global OUT *c, long c_col, const Target *target, int2 shift, uint staged, uint pitch, int rows, int cols) {
    const int lane = get_local_id(0) % 32;
#if C_VECTORS
    _Pragma("unroll 1") for (int row = lane % 8 * 8; row < rows; row += 64) {
        uint4 runs[4];
        UNROLL for (int i = 0; i < 4; i++) {
            uint x, y, z, w;
            asm volatile("ld.shared.v4.u32 {%0, %1, %2, %3}, [%4];" : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
                         : "r"(staged + (4 * i + lane / 8) * pitch + 2 * row) : "memory");
            runs[i] = (uint4)(x, y, z, w);
        }
        global OUT *to = ROW_AT(row);
        UNROLL for (int i = 0; i < 4; i++) {
            if (4 * i + lane / 8 < cols) *(global uint4 *)(to + (4 * i + lane / 8) * c_col) = runs[i];
        }
    }
#else
    if (A_GATHERS && c_col == 1) {
        // The channels are last.
        _Pragma("unroll 4") for (int row = lane / 16; row < rows; row += 2) {
            const uint element = load_staged(staged + lane % 16 * pitch + 2 * row);
            if (lane % 16 < cols) ROW_AT(row)[lane % 16] = element;
        }
        return;
    }
    _Pragma("unroll 1") for (int first = 0; first < rows; first += 64) {
        global OUT *const to[2] = {ROW_AT(first + lane), ROW_AT(first + 32 + lane)};
        _Pragma("unroll 1") for (int col = 0; col < min(cols, 16); col += 4) {
            uint elements[8];
            UNROLL for (int i = 0; i < 8; i++) elements[i] = load_staged(staged + (col + i / 2) * pitch + 2 * (first + i % 2 * 32 + lane));
            UNROLL for (int i = 0; i < 8; i++) {
                const int row = first + i % 2 * 32 + lane;
                if ((row < rows) & (col + i / 2 < cols)) to[i % 2][(col + i / 2) * c_col] = elements[i];
            }
        }
    }
#endif
}

// Writes a summing warp's 16 columns. `target` is at the lane's first sum.
INLINE void emit_staged(const Target *target, const Pipeline *pipeline, const ACC *sums, uint staged, bool hands_over) {
    const int lane = get_local_id(0) % 32, rows = target->rows + lane % 4 * 2, last = last_pass(pipeline, rows);
    global OUT *corner = target->c - lane % 4 * 2 - lane / 4 * target->c_col;
    const uint pitch = staged_pitch(pipeline), own = staged + lane % 16 * pitch + lane / 16 * 16;
    int first = 0;
    UNROLL for (int start = 0; start < BM; start += 64) {
        if (start >= rows) continue;
        UNROLL for (int row = start; row < start + 64; row += 16) {
            uint pairs[4];
            UNROLL for (int i = 0; i < 4; i++) pairs[i] = finish_pair(target, row + i / 2 * 8, i % 2 * 8, sums + row / 2 + 2 * i);
            asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};"
                         :: "r"(own + 2 * (row - first)), "r"(pairs[0]), "r"(pairs[1]), "r"(pairs[2]), "r"(pairs[3]) : "memory");
        }
        if (hands_over && start >= last) continue;
        SYNC_WARP();
        store_staged(corner + start, target->c_col, target, (int2)(start - lane % 4 * 2, -(lane / 4)), staged, pitch, min(rows - start, 64), target->cols + lane / 4);
        SYNC_WARP();
        first = start + 64;
    }
}

// What each of the two spare warps does, where beta is 0: it writes half of the columns that are handed over.
INLINE void store_handed_over(PLACING_PARAMETERS, const Pipeline *pipeline, global OUT *c, uint base, uint spare) {
    uint parity = 0;
    EACH_PIECE(index) {
        const Piece piece = FIND_PIECE(index);
        if (!is_staged(&g, &piece) || !is_handed_over(pipeline, index, pieces)) continue;
        const int last = last_pass(pipeline, piece.rows);
        barrier_await(base + STAGED, parity);
        parity ^= 1;
        _Pragma("unroll 1") for (int col = 16 * spare; col < piece.cols; col += 32) {
            store_staged(c + piece.c + last + col * g.c.col, g.c.col, 0, (int2)(0), staged_columns(pipeline, base, col), staged_pitch(pipeline),
                         piece.rows - last, piece.cols - col);
        }
        SYNC_WARP();
        if (get_local_id(0) % 32 == 0) barrier_arrive(base + STORED);
    }
}
#endif

