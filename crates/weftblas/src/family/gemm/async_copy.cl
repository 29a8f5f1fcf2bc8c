// Reads of global memory that pass no register (sm_80 and later).

#define SHARED_ADDRESS(pointer) ((uint)(ulong)(pointer))

#define COPY_ASYNC(cache, bytes) \
    asm volatile("{ .reg .pred absent; setp.eq.u32 absent, %2, 0; " \
                 "cp.async." #cache ".shared.global [%0], [%1], " #bytes ", absent; }" \
                 :: "r"(to), "l"(from), "r"((uint)present) : "memory")

// Copies 4, 8 or 16 bytes, or writes zeros and reads nothing if not `present`.
INLINE void copy_async(uint to, global const void *from, const int bytes, bool present) {
    if (bytes == 16) COPY_ASYNC(cg, 16);
    if (bytes == 8) COPY_ASYNC(ca, 8);
    if (bytes == 4) COPY_ASYNC(ca, 4);
}

#define COMMIT_COPIES() asm volatile("cp.async.commit_group;" ::: "memory")
#define AWAIT_COPIES(groups_left) asm volatile("cp.async.wait_group %0;" :: "n"(groups_left) : "memory")

// If the piece reads C, brings that into the L2 cache while the main loop runs.
#define EXPECT_C(workers) if (piece.partial < 0 && !is_zero(piece.beta) && g.c.row == 1) expect_c(&g, &piece, c, workers)

INLINE void expect_c(const Gemm *g, const Piece *piece, global const OUT *c, const uint workers) {
    enum { LINE = 128 / sizeof(OUT), LINES = (BM + LINE - 1) / LINE };
    if (FORM == PATCHES) return;
    _Pragma("unroll 1") for (uint index = get_local_id(0); index < LINES * piece->cols; index += workers) {
        const int row = min((int)(index % LINES * LINE), piece->rows - 1);
        asm volatile("prefetch.global.L2 [%0];" :: "l"(c + piece->c + row + index / LINES * g->c.col));
    }
}

