// Moves one operand's tiles to local memory, where they lie depth by depth. This text is compiled
// once for A and once for B, with OP(name) giving each its own names.
//
// Rows past the matrix's edge repeat its last ones: their sums are never written.

enum {
    // Work-items side by side along each axis, the contiguous one first and for at least 32 bytes.
    // Patches spread over the depth, so that each work-item looks up few taps.
    OP(DEPTH_LANES) = OP(GATHERS) ? MIN(BK, MAX(THREADS / MIN(OP(SIDE), 32), 1)) : OP(K_MAJOR)
        ? MIN(MIN(BK / OP(RUN), THREADS), MAX(MAX(32 / T_BYTES / OP(RUN), 1), THREADS / OP(SIDE)))
        : MIN(BK, MAX(THREADS / (OP(SIDE) / OP(RUN)), 1)),
    OP(ROW_LANES) = MIN(OP(SIDE) / (OP(K_MAJOR) ? 1 : OP(RUN)), THREADS / OP(DEPTH_LANES)),
    // What they cover together, and how often a tile needs that.
    OP(ROW_STEP) = OP(ROW_LANES) * (OP(K_MAJOR) ? 1 : OP(RUN)),
    OP(DEPTH_STEP) = OP(DEPTH_LANES) * (OP(K_MAJOR) ? OP(RUN) : 1),
    OP(ROW_PASSES) = OP(SIDE) / OP(ROW_STEP),
    OP(DEPTH_PASSES) = BK / OP(DEPTH_STEP),
    // The padding spreads a transposing store over the banks.
    OP(PITCH) = OP(SIDE) + (OP(K_MAJOR) ? 16 / ACC_BYTES : 0),
    OP(TILE) = BK * OP(PITCH),
};

typedef struct {
    global const T *next[OP(ROW_PASSES)];
    long depth_stride;
#if OP(GATHERS)
    Corner corners[OP(ROW_PASSES)];
    global const Tap *taps;
    uint2 image_size;
#endif
    int depth, place;
    bool active;
    HELD_RUN(T, OP(RUN)) held[OP(ROW_PASSES)][OP(DEPTH_PASSES)];
} OP(Loader);

INLINE void OP(start)(OP(Loader) *loader, global const T *corner, const Strides *strides, int rows) {
    const uint id = get_local_id(0);
    const int row = OP(K_MAJOR) ? id / OP(DEPTH_LANES) : id % OP(ROW_LANES) * OP(RUN);
    const int last_row = OP(K_MAJOR) ? rows - 1 : (rows - 1) & -OP(RUN);
    loader->depth = OP(K_MAJOR) ? id % OP(DEPTH_LANES) * OP(RUN) : id / OP(ROW_LANES);
    loader->depth_stride = OP(K_MAJOR) ? 1 : strides->col;
    loader->place = row + loader->depth * OP(PITCH);
    loader->active = OP(ROW_LANES) * OP(DEPTH_LANES) == THREADS || id < OP(ROW_LANES) * OP(DEPTH_LANES);
    UNROLL for (int i = 0; i < OP(ROW_PASSES); i++) {
        loader->next[i] = corner + min(row + i * OP(ROW_STEP), last_row) * strides->row + loader->depth * loader->depth_stride;
    }
}

#if OP(GATHERS)
INLINE void OP(aim)(OP(Loader) *loader, const Gemm *g, const Piece *piece, global const T *images, global const ACC *scratch) {
    loader->taps = taps_of(g, piece, scratch) + loader->depth;
    loader->image_size = (uint2)(g->images.height, g->images.width);
    UNROLL for (int i = 0; i < OP(ROW_PASSES); i++) {
        const int row = min((int)get_local_id(0) % OP(ROW_LANES) + i * OP(ROW_STEP), piece->rows - 1);
        loader->corners[i] = find_corner(&g->images, images + piece->a, piece->row + row);
    }
}
#endif

// Starts reading the tile that lies `ahead` of the next one, of which `depth` steps exist.
INLINE void OP(fetch)(OP(Loader) *loader, local ACC *tile, long ahead, int depth, const bool ragged) {
    if (!loader->active) return;
#if OP(GATHERS)
    Tap taps[OP(DEPTH_PASSES)];
    UNROLL for (int j = 0; j < OP(DEPTH_PASSES); j++) taps[j] = load_tap(loader->taps + ahead + j * OP(DEPTH_STEP));
#endif
    UNROLL for (int i = 0; i < OP(ROW_PASSES); i++) {
        UNROLL for (int j = 0; j < OP(DEPTH_PASSES); j++) {
#if OP(GATHERS)
            global const T *from = loader->corners[i].address + taps[j].offset;
            const bool present = is_in_image(loader->image_size, &loader->corners[i], &taps[j]);
#else
            global const T *from = loader->next[i] + (ahead + j * OP(DEPTH_STEP)) * loader->depth_stride;
            const bool present = !ragged || loader->depth + j * OP(DEPTH_STEP) < depth;
#endif
#if OP(ASYNC)
            const int place = loader->place + i * OP(ROW_STEP) + j * OP(DEPTH_STEP) * OP(PITCH);
            copy_async(SHARED_ADDRESS(tile) + place * ACC_BYTES, from, OP(RUN) * T_BYTES, present);
#elif OP(GATHERS)
            // Padding reads a tap and drops it: PoCL is very slow to compile a branch for each element.
            const T element = *(present ? from : (global const T *)loader->taps);
            SPLIT(T, 1, loader->held[i][j], present ? element : (T)0);
#else
            SPLIT(T, OP(RUN), loader->held[i][j], 0);
            if (present) SPLIT(T, OP(RUN), loader->held[i][j], *(global const PASTE(T_, OP(RUN)) *)from);
#endif
        }
    }
}

INLINE void OP(fetch_next)(OP(Loader) *loader, local ACC *tile) {
    OP(fetch)(loader, tile, 0, BK, false);
#if OP(GATHERS)
    loader->taps += BK;
#else
    UNROLL for (int i = 0; i < OP(ROW_PASSES); i++) loader->next[i] += BK * loader->depth_stride;
#endif
}

// Stores what was fetched into registers.
INLINE void OP(store)(const OP(Loader) *loader, local ACC *tile) {
    if (OP(ASYNC) || !loader->active) return;
    UNROLL for (int i = 0; i < OP(ROW_PASSES); i++) {
        UNROLL for (int j = 0; j < OP(DEPTH_PASSES); j++) {
            local ACC *to = tile + loader->place + i * OP(ROW_STEP) + j * OP(DEPTH_STEP) * OP(PITCH);
            HELD_RUN(ACC, OP(RUN)) run;
            UNROLL for (int e = 0; e < OP(RUN); e++) run.at[e] = widen(loader->held[i][j].at[e]);
#if OP(K_MAJOR)
            UNROLL for (int e = 0; e < OP(RUN); e++) to[e * OP(PITCH)] = run.at[e];
#else
            *(local PASTE(ACC_, OP(RUN)) *)to = JOINED(ACC, OP(RUN), run);
#endif
        }
    }
}

// Reads this work-item's numbers at one depth: runs that lie a whole row of work-items apart.
INLINE void OP(read)(ACC *numbers, local const ACC *first, int depth) {
    UNROLL for (int i = 0; i < OP(SHARE); i += OP(READ_RUN)) {
        HELD_RUN(ACC, OP(READ_RUN)) run;
        SPLIT(ACC, OP(READ_RUN), run, *(local const PASTE(ACC_, OP(READ_RUN)) *)(first + depth * OP(PITCH) + i * (OP(SIDE) / OP(SHARE))));
        UNROLL for (int e = 0; e < OP(READ_RUN); e++) numbers[i + e] = conjugate_if(OP(CONJUGATE), run.at[e]);
    }
}

