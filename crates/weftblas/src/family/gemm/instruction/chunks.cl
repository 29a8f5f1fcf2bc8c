// What instructions share whose lanes read their operands with plain loads, a chunk of 16 bytes at a
// time, and end with sums of one column, each SUM_STEP rows below the last.

// Reads one slice of `rows` rows. AT(row, depth) is the byte of `tile` so far from the first element.
// A block with more fragments than its depth needs repeats some, which the compiler drops.
#define READ_FRAGMENTS(fragments, rows, is_b, k_major, tile, AT) \
    UNROLL for (int i = 0; i < FRAGMENTS(rows); i++) { \
        const int side = (is_b) ? BLOCK_COLS : BLOCK_ROWS, chunks = FRAGMENTS(side); \
        const int down = IS_QUADS && !(k_major) ? 4 : 0, deeper = (k_major) ? 16 / T_BYTES : !IS_QUADS; \
        fragments[i] = *(local const Fragment *)(tile + AT(i / chunks * side + i % chunks * down, i % chunks * deeper % SLICE_DEPTH)); \
    }

// `sums` holds a lane's sums of `blocks` blocks, which go down from column `col`.
INLINE void emit_blocks(const Target *target, const int way, int col, const ACC *sums, const int blocks) {
    // In the model's rolled loops, several runs would become 128-bit integers, which Oclgrind lacks.
    enum { BLOCK_RUNS = BLOCK_ROWS * BLOCK_COLS / WARP / EMIT_RUN, TOGETHER = MODELLED ? 1 : MIN(FETCHED_RUNS, 4) };
#define PLACE(run) (run) / BLOCK_RUNS * BLOCK_ROWS + (run) % BLOCK_RUNS * EMIT_RUN * SUM_STEP, col
    UNROLL for (int first = 0; first < blocks * BLOCK_RUNS; first += TOGETHER) {
        Outputs old[TOGETHER];
        UNROLL for (int i = 0; i < TOGETHER; i++) {
            if (first + i < blocks * BLOCK_RUNS) old[i] = fetch(target, way, PLACE(first + i));
        }
        UNROLL for (int i = 0; i < TOGETHER; i++) {
            if (first + i >= blocks * BLOCK_RUNS) continue;
            Sums run;
            UNROLL for (int e = 0; e < EMIT_RUN; e++) run.at[e] = sums[(first + i) * EMIT_RUN + e];
            emit(target, way, PLACE(first + i), run, old[i]);
        }
    }
}

