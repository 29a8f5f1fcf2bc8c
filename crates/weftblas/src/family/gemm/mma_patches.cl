// A's loaders in a convolution. Both make a K-major tile.

#if A_GATHERS && A_VECTORS
// With the channels last, a chunk is one asynchronous copy.
typedef struct {
    Corner corners[A_PASSES];
    Tap tap;
    uint step;
} Gatherer;

INLINE void start_gathering(Gatherer *gatherer, const Gemm *g, const Piece *piece, global const T *images, global const ACC *scratch) {
    gatherer->step = piece->first_k + get_local_id(0) % A_CHUNKS * CHUNK;
    UNROLL for (int pass = 0; pass < A_PASSES; pass++) {
        const int row = min((int)get_local_id(0) / A_CHUNKS + pass * A_LINE_STEP, piece->rows - 1);
        gatherer->corners[pass] = find_corner(&g->images, images + piece->a, piece->row + row);
    }
}

INLINE void gather(Gatherer *gatherer, const A_Loader *loader, const Images *images, local uchar *tile, int depth,
                   const int part, const int parts) {
    if (A_LINE_STEP * A_CHUNKS < THREADS && loader->line >= A_LINES) return;
    Tap *tap = &gatherer->tap;
    if (part == 0) {
        *tap = find_tap(images, gatherer->step);
        gatherer->step += BK;
    }
    UNROLL for (int pass = 0; pass < A_PASSES; pass++) {
        if (pass * parts / A_PASSES != part) continue;
        const Corner *corner = &gatherer->corners[pass];
        const bool present = (loader->element < depth) & is_in_image((uint2)(images->height, images->width), corner, tap);
        copy_async(SHARED_ADDRESS(tile) + A_place_in_pass(loader, pass), corner->address + tap->offset, 16, present);
    }
}

#define FETCH_A(tile, depth, part, parts) gather(&gatherer, &a_loader, &g.images, tile, depth, part, parts)
#define STORE_A(tile)
#elif A_GATHERS
// Neighbouring work-items read neighbouring pixels, and each puts together whole chunks of its own patches.
enum {
    CHUNK_LANES = MIN(THREADS / MIN(BM, 32), A_CHUNKS),
    PATCH_LANES = MIN(THREADS / CHUNK_LANES, BM),
    OWN_PATCHES = BM / PATCH_LANES,
    OWN_CHUNKS = A_CHUNKS / CHUNK_LANES,
};

typedef struct {
    Corner corners[OWN_PATCHES];
    global const Tap *taps;
    uint2 image_size;
    T held[OWN_CHUNKS][OWN_PATCHES][CHUNK];
} Gatherer;

INLINE uint first_chunk(void) { return get_local_id(0) / PATCH_LANES; }

INLINE void start_gathering(Gatherer *gatherer, const Gemm *g, const Piece *piece, global const T *images, global const ACC *scratch) {
    gatherer->taps = taps_of(g, piece, scratch) + first_chunk() * CHUNK;
    gatherer->image_size = (uint2)(g->images.height, g->images.width);
    UNROLL for (int i = 0; i < OWN_PATCHES; i++) {
        const int row = min((int)get_local_id(0) % PATCH_LANES + i * PATCH_LANES, piece->rows - 1);
        gatherer->corners[i] = find_corner(&g->images, images + piece->a, piece->row + row);
    }
}

// Reads the next tile into registers.
INLINE void gather(Gatherer *gatherer, int depth) {
    if (depth == 0 || first_chunk() >= CHUNK_LANES) return;
    UNROLL for (int index = 0; index < OWN_CHUNKS * CHUNK; index++) {
        const Tap tap = load_tap(gatherer->taps + index / CHUNK * CHUNK_LANES * CHUNK + index % CHUNK);
        UNROLL for (int i = 0; i < OWN_PATCHES; i++) {
            const Corner *corner = &gatherer->corners[i];
            T element = 0;
            if (is_in_image(gatherer->image_size, corner, &tap)) element = corner->address[tap.offset];
            gatherer->held[index / CHUNK][i][index % CHUNK] = element;
        }
    }
    gatherer->taps += BK;
}

// After the last tile this stores leftovers, which nothing uses.
INLINE void store_gathered(const Gatherer *gatherer, local uchar *tile) {
    if (first_chunk() >= CHUNK_LANES) return;
    UNROLL for (int index = 0; index < OWN_CHUNKS * OWN_PATCHES; index++) {
        const int chunk = index / OWN_PATCHES, i = index % OWN_PATCHES;
        union { uint4 all; T at[CHUNK]; } run;
        UNROLL for (int e = 0; e < CHUNK; e++) run.at[e] = gatherer->held[chunk][i][e];
        const uint line = get_local_id(0) % PATCH_LANES + i * PATCH_LANES;
        *(local uint4 *)(tile + A_place(line, (first_chunk() + chunk * CHUNK_LANES) * CHUNK)) = run.all;
    }
}

#define FETCH_A(tile, depth, part, parts) if ((part) == 0) gather(&gatherer, depth)
#define STORE_A(tile) store_gathered(&gatherer, tile)
#else
#define FETCH_A(tile, depth, part, parts) A_fetch(&a_loader, tile, depth, part, parts)
#define STORE_A(tile)
#endif

