// Moves one operand's tiles to local memory, and from there to fragments. This text is compiled once
// for A and once for B, with OP(name) giving each its own names.
//
// A tile keeps the operand's orientation: lines of contiguous elements, zero past the edges. The
// chunks of a line are permuted by its number, so that reads across lines meet no bank twice.

enum {
    OP(LINES) = OP(K_MAJOR) ? OP(SIDE) : BK,
    OP(CHUNKS) = (OP(K_MAJOR) ? BK : OP(SIDE)) / CHUNK,
    OP(LINE_BYTES) = 16 * OP(CHUNKS),
    OP(TILE_BYTES) = OP(LINES) * OP(LINE_BYTES),
    OP(LINE_STEP) = MIN(THREADS / OP(CHUNKS), OP(LINES)),
    OP(PASSES) = OP(LINES) / OP(LINE_STEP),
    OP(SWIZZLED) = MIN(OP(CHUNKS), 8),
};

// The byte of a tile that holds an element of a line.
INLINE uint OP(place)(uint line, uint element) {
    const uint swizzle = line / (8 / OP(SWIZZLED)) * READ_CHUNKS(OP(K_MAJOR)) % OP(SWIZZLED);
    return line * OP(LINE_BYTES) + (element * T_BYTES ^ swizzle * 16);
}

typedef struct {
    global const T *next;
    long line_stride, element_stride;
    int line, element, rows;
    // Where this lane's first fragment is.
    uint first_place;
} OP(Loader);

INLINE void OP(start)(OP(Loader) *loader, global const T *corner, const Strides *strides, int rows, uint warp_row) {
    const uint id = get_local_id(0);
    loader->line = id / OP(CHUNKS);
    loader->element = id % OP(CHUNKS) * CHUNK;
    loader->rows = rows;
    loader->line_stride = OP(K_MAJOR) ? strides->row : strides->col;
    loader->element_stride = OP(K_MAJOR) || OP(VECTORS) ? 1 : strides->row;
    loader->next = corner + loader->line * loader->line_stride + loader->element * loader->element_stride;

    const uint2 first = first_element(id % WARP, OP(IS_B), OP(K_MAJOR));
    const uint row = warp_row + first.x, depth = first.y;
    loader->first_place = OP(K_MAJOR) ? OP(place)(row, depth) : OP(place)(depth, row);
}

// Where the work-item's chunk goes in one pass over a tile. The swizzle repeats every 8 lines.
INLINE uint OP(place_in_pass)(const OP(Loader) *loader, const int pass) {
    const int skipped = pass * OP(LINE_STEP);
    return OP(place)(loader->line + skipped % 8, loader->element) + skipped / 8 * 8 * OP(LINE_BYTES);
}

// Starts copying one of `parts` parts of the next tile, of which `depth` steps exist.
INLINE void OP(fetch)(OP(Loader) *loader, local uchar *tile, int depth, const int part, const int parts) {
    if (OP(LINE_STEP) * OP(CHUNKS) < THREADS && loader->line >= OP(LINES)) return;
    const int lines = OP(K_MAJOR) ? loader->rows : depth, elements = OP(K_MAJOR) ? depth : loader->rows;
    UNROLL for (int pass = 0; pass < OP(PASSES); pass++) {
        if (pass * parts / OP(PASSES) != part) continue;
        const int skipped = pass * OP(LINE_STEP);
        const uint place = OP(place_in_pass)(loader, pass);
        global const T *from = loader->next + skipped * loader->line_stride;
        const int present = loader->line < lines - skipped ? elements - loader->element : 0;
#if OP(VECTORS)
        copy_async(SHARED_ADDRESS(tile) + place, from, 16, present > 0);
#elif IS_HALF
        if (loader->element_stride == 1 && (uint)(ulong)from % 4 == 0 && (present >= CHUNK || present % 2 == 0)) {
            UNROLL for (int i = 0; i < CHUNK; i += 2) copy_async(SHARED_ADDRESS(tile) + place + 2 * i, from + i, 4, i < present);
            continue;
        }
        // No asynchronous copy is this narrow.
        RUN(T, 8) run;
        UNROLL for (int i = 0; i < 8; i++) run.at[i] = i < present ? from[i * loader->element_stride] : 0;
        *(local T_8 *)(tile + place) = run.all;
#else
        UNROLL for (int i = 0; i < CHUNK; i++) {
            copy_async(SHARED_ADDRESS(tile) + place + i * T_BYTES, from + i * loader->element_stride, T_BYTES, i < present);
        }
#endif
    }
    if (part == parts - 1) loader->next += OP(K_MAJOR) ? BK : BK * loader->line_stride;
}

// The place of the lane's element that lies `row` and `depth` from its first.
INLINE uint OP(place_from_first)(const OP(Loader) *loader, const int row, const int depth) {
    const uint line = OP(K_MAJOR) ? row : depth, byte = (OP(K_MAJOR) ? depth : row) * T_BYTES;
    return (loader->first_place ^ byte % 128) + byte / 128 * 128 + line * OP(LINE_BYTES);
}

// Reads the warp's fragments for one slice of a tile.
INLINE void OP(read)(const OP(Loader) *loader, Fragment *fragments, local const uchar *tile, const int slice) {
#define IN_SLICE(row, depth) OP(place_from_first)(loader, row, slice * SLICE_DEPTH + (depth))
    READ_FRAGMENTS(fragments, OP(SHARE), OP(IS_B), OP(K_MAJOR), tile, IN_SLICE)
#if IS_COMPLEX
    UNROLL for (int i = 0; i < FRAGMENTS(OP(SHARE)); i++) fragments[i] = conjugate_if(OP(CONJUGATE), fragments[i]);
#endif
}

