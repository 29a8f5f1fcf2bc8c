// Writes the sums that NVIDIA's matrix instructions leave in a warp's registers.
//
// The instructions compute C transposed, so that a lane's neighbouring sums are neighbours in
// memory. In each block of 8 rows by 16 columns, lane 4g + t holds rows 2t and 2t + 1 of columns
// g and g + 8. Lanes shuffle sums until each has EMIT_RUN rows of one column. With 1, which is for
// a C that is not made of vectors, each has one of 32 rows in 8 columns: a store is then contiguous.

// A sum as an operand of inline PTX.
#if IS_QUADS
#define SUM(i) "+r"(sums[i])
#else
#define SUM(i) "+f"(sums[i])
#endif

enum {
    // The sums that a lane shuffles together, and the runs that they make.
    SHUFFLED = EMIT_RUN == 1 ? 8 : EMIT_RUN,
    RUNS = SHUFFLED / EMIT_RUN,
    // The shuffles that are written together.
    TOGETHER = MAX(FETCHED_RUNS / RUNS, 1),
};

#if MODELLED
// The model keeps to runs of 2, for which no lane shuffles.
#define shuffle(runs, length, lane, partner)
#define KEEP_IN_LOOP(operand)
#else
// What depends on the operand is then computed where it is used, not before the loop and spilled.
#define KEEP_IN_LOOP(operand) asm volatile("" : operand)

// Of each two runs, the lower lane of a pair ends with both lanes' first, the upper with their second.
INLINE void shuffle(ACC *runs, const int length, uint lane, const uint partner) {
    const bool upper = lane & partner;
    UNROLL for (int i = 0; i < SHUFFLED; i++) {
        if (i & length) continue;
        const ACC first = runs[i], second = runs[i + length];
        union { ACC sum; uint words[ACC_BYTES / 4]; } shuffled = {upper ? first : second};
        UNROLL for (int word = 0; word < ACC_BYTES / 4; word++) {
            asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+r"(shuffled.words[word]) : "r"(partner));
        }
        runs[i] = upper ? shuffled.sum : first;
        runs[i + length] = upper ? second : shuffled.sum;
    }
}
#endif

// The first row and column that this lane writes, from its warp's.
INLINE int lane_row(void) {
    const uint t = get_local_id(0) % 4, g = get_local_id(0) % 32 / 4;
    if (EMIT_RUN == 1) return 2 * t + g % 2 + g / 2 * 8;
    return EMIT_RUN == 2 ? 2 * t : EMIT_RUN == 4 ? t % 2 * 8 + t / 2 * 4 : 8 * t;
}
INLINE int lane_col(void) { return EMIT_RUN == 1 ? 0 : get_local_id(0) % 32 / 4; }

// Shuffles go down the blocks and then to the other side of 8 columns; if EMIT_RUN is 1, across first.
#define SIDE_OF(shuffle) (EMIT_RUN == 1 ? (shuffle) % 2 : (shuffle) / (shuffles / 2))
#define BLOCK_OF(shuffle) ((EMIT_RUN == 1 ? (shuffle) / 2 : (shuffle) % (shuffles / 2)) * SHUFFLED / 2)
#define PLACE(shuffle, run) 8 * BLOCK_OF(shuffle), col + 8 * SIDE_OF(shuffle) + (run)

INLINE void take_shuffled(ACC *runs, const ACC *sums, const int index, const int shuffles) {
    uint lane = get_local_id(0);
    if (EMIT_RUN == 1) KEEP_IN_LOOP("+r"(lane));
    UNROLL for (int i = 0; i < SHUFFLED; i++) runs[i] = sums[(BLOCK_OF(index) + i / 2) * 4 + SIDE_OF(index) * 2 + i % 2];
    UNROLL for (int length = 1; length < SHUFFLED; length *= 2) {
        if (EMIT_RUN == 1 || length > 1) shuffle(runs, length, lane, EMIT_RUN == 1 ? 4 * length : length / 2);
    }
}

// Writes TOGETHER of the `shuffles` from `first` on, which need not be a constant if EMIT_RUN is 1.
INLINE void emit_shuffles(const Target *target, const int way, int col, const ACC *sums, uint first, const int shuffles) {
    Outputs old[TOGETHER * RUNS];
    UNROLL for (int i = 0; i < TOGETHER * RUNS; i++) {
        if (EMIT_RUN == 1 || first + i / RUNS < shuffles) old[i] = fetch(target, way, PLACE(first + i / RUNS, i % RUNS));
    }
    UNROLL for (int t = 0; t < TOGETHER; t++) {
        ACC runs[SHUFFLED];
#if EMIT_RUN == 1
        // Registers have no index, so each shuffle has its own branch.
        UNROLL for (int index = t; index < 16; index += TOGETHER) {
            if (index < shuffles && index == first + t) take_shuffled(runs, sums, index, shuffles);
        }
#else
        if (first + t >= shuffles) continue;
        take_shuffled(runs, sums, first + t, shuffles);
#endif
        UNROLL for (int r = 0; r < RUNS; r++) {
            Sums run;
            UNROLL for (int e = 0; e < EMIT_RUN; e++) run.at[e] = runs[r + e];
            emit(target, way, PLACE(first + t, r), run, old[t * RUNS + r]);
        }
    }
}

// `sums` holds four for each of `blocks` blocks, which go down the 16 columns from `col`.
INLINE void emit_blocks(const Target *target, const int way, int col, const ACC *sums, const int blocks) {
    const int shuffles = 4 * blocks / SHUFFLED;
#if EMIT_RUN == 1
    // Unrolled, this outgrows the registers and the instruction cache.
    const uint end = min(shuffles, max(target->rows + lane_row() + 31, 0) / 32 * 2);
    _Pragma("unroll 1") for (uint pair = 0; pair < end / 2; pair++) {
        Target fresh = *target;
        KEEP_IN_LOOP("+l"(fresh.c_col));
        KEEP_IN_LOOP("+r"(fresh.tile_rows));
        KEEP_IN_LOOP("+l"(fresh.bias_col));
        UNROLL for (uint side = 0; side < 2; side += TOGETHER) emit_shuffles(&fresh, way, col, sums, 2 * pair + side, shuffles);
    }
#else
    UNROLL for (int first = 0; first < shuffles; first += TOGETHER) emit_shuffles(target, way, col, sums, first, shuffles);
#endif
}

