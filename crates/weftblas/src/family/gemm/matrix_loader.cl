// Moves one operand's tiles from global to local memory. This text follows matrix_layout.cl, once for A
// and once for B.
//
// Steps past the sum's end are zeros. Rows past the matrix's edge hold anything: their sums are never written.

enum {
    // A tile as global memory holds it.
    OP(LINES) = OP(K_MAJOR) ? OP(SIDE) : BK,
    OP(LENGTH) = OP(K_MAJOR) ? BK : OP(SIDE),
};

#define ROW_OF(line, element) (OP(K_MAJOR) ? (line) : (element))
#define DEPTH_OF(line, element) (OP(K_MAJOR) ? (element) : (line))
#define STORED_AT(line, element, lines, elements) \
    (tile + OP(place_from)(ROW_OF(line, element), DEPTH_OF(line, element), ROW_OF(lines, elements), DEPTH_OF(lines, elements)))

#if OP(VECTORS)
// A work-item holds chunks at one place of several lines. To turn a tile, it takes a GROUP of neighbouring
// lines, and stores what they have at each element as one vector.
enum {
    OP(CHUNKS) = OP(LENGTH) / CHUNK,
    OP(GROUP) = OP(TURNS) ? MIN(MAX(OP(LINES) * OP(CHUNKS) / THREADS, MAX(4 / T_BYTES, 1)), CHUNK) : 1,
    OP(LINE_STEP) = MIN(THREADS / OP(CHUNKS) * OP(GROUP), OP(LINES)),
    OP(HELD) = OP(LINES) / OP(LINE_STEP) * OP(GROUP),
    OP(WORKERS) = OP(LINES) * OP(CHUNKS) / OP(HELD),
    // Neighbours read up to 128 bytes of a line; then come those whose stores fill the same chunks.
    OP(NEAR) = MIN(OP(CHUNKS), 8),
    OP(SHARERS) = OP(TURNS) ? CHUNK / OP(GROUP) : 1,
};

#define LINES_TO(i) ((i) / OP(GROUP) * OP(LINE_STEP) + (i) % OP(GROUP))

typedef struct {
#if OP(GATHERS)
    Corner corners[OP(HELD)];
    uint step;
#else
    global const T *next[OP(K_MAJOR) ? OP(HELD) : 1];
#endif
    union { uint4 all; uint words[4]; } held[OP(HELD)];
} OP(Loader);

INLINE uint OP(first_line)(void) {
    const uint id = get_local_id(0);
    return (id / OP(NEAR) % OP(SHARERS) + id / (OP(CHUNKS) * OP(SHARERS)) * OP(SHARERS)) * OP(GROUP);
}

INLINE uint OP(first_in_line)(void) {
    const uint id = get_local_id(0);
    return (id % OP(NEAR) + id / (OP(NEAR) * OP(SHARERS)) % (OP(CHUNKS) / OP(NEAR)) * OP(NEAR)) * CHUNK;
}

INLINE bool OP(is_idle)(void) { return OP(WORKERS) < THREADS && get_local_id(0) >= OP(WORKERS); }

INLINE void OP(start)(OP(Loader) *loader, const Gemm *g, const Piece *piece, global const T *corner, global const ACC *scratch) {
    const int line = OP(first_line)(), element = OP(first_in_line)(), last = piece->OP(ROWS) - 1;
#if OP(GATHERS)
    loader->step = piece->first_k + element;
    UNROLL for (int i = 0; i < OP(HELD); i++) loader->corners[i] = find_corner(&g->images, corner, piece->row + min(line + LINES_TO(i), last));
#elif OP(K_MAJOR)
    UNROLL for (int i = 0; i < OP(HELD); i++) loader->next[i] = corner + min(line + LINES_TO(i), last) * g->OP(STRIDES).row + element;
#else
    loader->next[0] = corner + min(element, last & -CHUNK) + line * g->OP(STRIDES).col;
#endif
}

// Starts reading the tile that lies `ahead` of the next one, of which `depth` steps exist.
INLINE void OP(fetch)(OP(Loader) *loader, const Gemm *g, long ahead, int depth) {
    if (OP(is_idle)()) return;
#if OP(GATHERS)
    const Tap tap = find_tap(&g->images, loader->step + ahead);
#endif
    UNROLL for (int i = 0; i < OP(HELD); i++) {
        bool present = depth == BK || (int)DEPTH_OF(OP(first_line)() + LINES_TO(i), OP(first_in_line)()) < depth;
#if OP(GATHERS)
        global const T *from = loader->corners[i].address + tap.offset;
        present &= is_in_image((uint2)(g->images.height, g->images.width), &loader->corners[i], &tap);
#elif OP(K_MAJOR)
        global const T *from = loader->next[i] + ahead;
#else
        global const T *from = loader->next[0] + (ahead + LINES_TO(i)) * g->OP(STRIDES).col;
#endif
        loader->held[i].all = 0;
        if (present) loader->held[i].all = *(global const uint4 *)from;
    }
}

INLINE void OP(advance)(OP(Loader) *loader, const Gemm *g) {
#if OP(GATHERS)
    loader->step += BK;
#else
    UNROLL for (int i = 0; i < (OP(K_MAJOR) ? OP(HELD) : 1); i++) loader->next[i] += OP(K_MAJOR) ? BK : BK * g->OP(STRIDES).col;
#endif
}

// One word of what the group of lines from `first` on has at an element.
INLINE uint OP(turned_word)(const OP(Loader) *loader, const int first, const int element, const int word) {
#if IS_HALF
    const uint low = loader->held[first + 2 * word].words[element / 2], high = loader->held[first + 2 * word + 1].words[element / 2];
    return element % 2 ? low >> 16 | (high & 0xffff0000) : (low & 0xffff) | high << 16;
#else
    enum { WORDS = T_BYTES / 4 };
    return loader->held[first + word / WORDS].words[element * WORDS + word % WORDS];
#endif
}

// Stores what was fetched.
INLINE void OP(store)(const OP(Loader) *loader, const Gemm *g, local uchar *tile) {
    if (OP(is_idle)()) return;
    const uint line = OP(first_line)(), element = OP(first_in_line)();
    UNROLL for (int i = 0; i < OP(HELD); i += OP(GROUP)) {
        if (!OP(TURNS)) *(local uint4 *)STORED_AT(line, element, LINES_TO(i), 0) = loader->held[i].all;
        UNROLL for (int e = 0; e < (OP(TURNS) ? CHUNK : 0); e++) {
            local uchar *to = STORED_AT(line, element, LINES_TO(i), e);
#define WORD(word) OP(turned_word)(loader, i, e, word)
            if (OP(GROUP) * T_BYTES == 4) *(local uint *)to = WORD(0);
            if (OP(GROUP) * T_BYTES == 8) *(local uint2 *)to = (uint2)(WORD(0), WORD(1));
            if (OP(GROUP) * T_BYTES == 16) *(local uint4 *)to = (uint4)(WORD(0), WORD(1), WORD(2), WORD(3));
        }
    }
}
#else
// Single elements would take a register each, so they are not read ahead: a BATCH at a time goes straight
// to local memory. Neighbouring work-items read neighbouring elements.
enum {
    OP(ALONG) = MIN(OP(LENGTH), THREADS),
    OP(PARTS) = OP(LENGTH) / OP(ALONG),
    OP(LINE_STEP) = THREADS / OP(ALONG),
    OP(BATCH) = MIN(OP(LINES) / OP(LINE_STEP), MAX(8 / OP(PARTS), 1)),
};

typedef struct {
#if OP(GATHERS)
    Corner corners[OP(PARTS)];
    global const Tap *taps;
#endif
    global const T *corner;
    // The steps at which the next tile starts, and the one that is to be stored.
    long next, first;
    int rows, depth;
} OP(Loader);

INLINE void OP(start)(OP(Loader) *loader, const Gemm *g, const Piece *piece, global const T *corner, global const ACC *scratch) {
    loader->corner = corner;
    loader->next = 0;
    loader->rows = piece->OP(ROWS);
#if OP(GATHERS)
    loader->taps = taps_of(g, piece, scratch);
    UNROLL for (int part = 0; part < OP(PARTS); part++) {
        const int row = min((int)get_local_id(0) % OP(ALONG) + part * OP(ALONG), loader->rows - 1);
        loader->corners[part] = find_corner(&g->images, corner, piece->row + row);
    }
#endif
}

INLINE void OP(fetch)(OP(Loader) *loader, const Gemm *g, long ahead, int depth) {
    loader->first = loader->next + ahead;
    loader->depth = depth;
}

INLINE void OP(advance)(OP(Loader) *loader, const Gemm *g) { loader->next += BK; }

// What is absent reads something else and drops it, which is cheaper than a branch for each element.
INLINE T OP(load)(const OP(Loader) *loader, const Gemm *g, const int part, int first_line, const int lines) {
    const int element = get_local_id(0) % OP(ALONG) + part * OP(ALONG), line = first_line + lines;
#if OP(GATHERS)
    const Tap tap = load_tap(loader->taps + loader->first + line);
    const bool present = is_in_image((uint2)(g->images.height, g->images.width), &loader->corners[part], &tap);
    const T value = *(present ? loader->corners[part].address + tap.offset : (global const T *)loader->taps);
#else
    const long row_stride = g->OP(STRIDES).row, depth_stride = OP(K_MAJOR) ? 1 : g->OP(STRIDES).col;
    const long line_stride = OP(K_MAJOR) ? row_stride : depth_stride, element_stride = OP(K_MAJOR) ? 1 : row_stride;
    const long offset = loader->first * depth_stride + element * element_stride + first_line * line_stride + lines * line_stride;
    const bool present = (ROW_OF(line, element) < loader->rows) & (DEPTH_OF(line, element) < loader->depth);
    const T value = loader->corner[present ? offset : 0];
#endif
    return present ? value : (T)0;
}

INLINE void OP(store)(const OP(Loader) *loader, const Gemm *g, local uchar *tile) {
    _Pragma("unroll 1") for (uint skipped = 0; skipped < OP(LINES); skipped += OP(BATCH) * OP(LINE_STEP)) {
        const uint line = skipped + get_local_id(0) / OP(ALONG), element = get_local_id(0) % OP(ALONG);
        T values[OP(PARTS) * OP(BATCH)];
        UNROLL for (int i = 0; i < OP(PARTS) * OP(BATCH); i++) values[i] = OP(load)(loader, g, i % OP(PARTS), line, i / OP(PARTS) * OP(LINE_STEP));
        UNROLL for (int i = 0; i < OP(PARTS) * OP(BATCH); i++) {
            *(local T *)STORED_AT(line, element, i / OP(PARTS) * OP(LINE_STEP), i % OP(PARTS) * OP(ALONG)) = values[i];
        }
    }
}
#endif

