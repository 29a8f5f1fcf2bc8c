// Moves one operand's tiles to local memory, and from there to cells. This text is compiled once
// for A and once for B, with OP(name) giving each its own names.
//
// A tile keeps the operand's orientation: lines of contiguous elements, zero past the edges. The
// chunks of a line are permuted by its number, so that reads across lines meet no bank twice.

enum {
    OP(LINES) = OP(DEEP) ? OP(SIDE) : BK,
    OP(CHUNKS) = (OP(DEEP) ? BK : OP(SIDE)) / CHUNK,
    OP(LINE_BYTES) = 16 * OP(CHUNKS),
    OP(TILE_BYTES) = OP(LINES) * OP(LINE_BYTES),
    OP(LINE_STEP) = MIN(THREADS / OP(CHUNKS), OP(LINES)),
    OP(PASSES) = OP(LINES) / OP(LINE_STEP),
    OP(USES_LDMATRIX) = IS_HALF || (DTYPE == F32 && OP(DEEP)),
    // The neighbouring chunks that one 128-byte read takes from each line.
    OP(READ_CHUNKS) = OP(USES_LDMATRIX) ? 1 : DTYPE == C64 && OP(DEEP) ? 4 : 2,
    OP(SWIZZLED) = MIN(OP(CHUNKS), 8),
};

// The byte of a tile that holds an element of a line.
INLINE uint OP(place)(uint line, uint element) {
    const uint swizzle = line / (8 / OP(SWIZZLED)) * OP(READ_CHUNKS) % OP(SWIZZLED);
    return line * OP(LINE_BYTES) + (element * T_BYTES ^ swizzle * 16);
}

typedef struct {
    global const T *next;
    long line_stride, element_stride;
    int line, element, rows;
    // Where this lane's first cell is.
    uint cell_place;
} OP(Loader);

INLINE void OP(start)(OP(Loader) *loader, global const T *corner, const Strides *strides, int rows, uint warp_row) {
    const uint id = get_local_id(0), lane = id % 32;
    loader->line = id / OP(CHUNKS);
    loader->element = id % OP(CHUNKS) * CHUNK;
    loader->rows = rows;
    loader->line_stride = OP(DEEP) ? strides->row : strides->col;
    loader->element_stride = OP(DEEP) || OP(VECTORS) ? 1 : strides->row;
    loader->next = corner + loader->line * loader->line_stride + loader->element * loader->element_stride;

    uint row = warp_row + lane / 4, depth = lane % 4;
    if (OP(USES_LDMATRIX)) {
        // Each 8 lanes give the lines of one of four cells.
        const uint first = lane / 8 % 2, second = lane / 16;
        row = warp_row + (OP(ROWS_FIRST) ? first : second) * 8 + (OP(DEEP) ? lane % 8 : 0);
        depth = (OP(ROWS_FIRST) ? second : first) * CELL_DEPTH + (OP(DEEP) ? 0 : lane % 8);
    }
    loader->cell_place = OP(DEEP) ? OP(place)(row, depth) : OP(place)(depth, row);
}

// Where the work-item's chunk goes in one pass over a tile. The swizzle repeats every 8 lines.
INLINE uint OP(place_in_pass)(const OP(Loader) *loader, const int pass) {
    const int skipped = pass * OP(LINE_STEP);
    return OP(place)(loader->line + skipped % 8, loader->element) + skipped / 8 * 8 * OP(LINE_BYTES);
}

// Starts copying one of `parts` parts of the next tile, of which `depth` steps exist.
INLINE void OP(fetch)(OP(Loader) *loader, local uchar *tile, int depth, const int part, const int parts) {
    if (OP(LINE_STEP) * OP(CHUNKS) < THREADS && loader->line >= OP(LINES)) return;
    const int lines = OP(DEEP) ? loader->rows : depth, elements = OP(DEEP) ? depth : loader->rows;
    UNROLL for (int pass = 0; pass < OP(PASSES); pass++) {
        if (pass * parts / OP(PASSES) != part) continue;
        const int skipped = pass * OP(LINE_STEP);
        const uint place = OP(place_in_pass)(loader, pass);
        global const T *from = loader->next + skipped * loader->line_stride;
        const int present = loader->line < lines - skipped ? elements - loader->element : 0;
#if OP(VECTORS)
        copy_async(SHARED_ADDRESS(tile) + place, from, 16, present > 0);
#elif IS_HALF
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
    if (part == parts - 1) loader->next += OP(DEEP) ? BK : BK * loader->line_stride;
}

// The place of the lane's cell that lies `row` and `depth` from its first.
INLINE uint OP(cell_at)(const OP(Loader) *loader, const int row, const int depth) {
    const uint line = OP(DEEP) ? row : depth, byte = (OP(DEEP) ? depth : row) * T_BYTES;
    return (loader->cell_place ^ byte % 128) + byte / 128 * 128 + line * OP(LINE_BYTES);
}

// Reads the warp's cells for one slice of a tile.
INLINE void OP(read)(const OP(Loader) *loader, Cell *cells, local const uchar *tile, const int slice) {
#if !IS_DOUBLE
    if (OP(USES_LDMATRIX)) {
        UNROLL for (int row = 0; row < OP(SHARE); row += 16) {
            Cell *four = cells + row / 4;
            load_cells(four, four + 1 + OP(ROWS_FIRST), four + 2 - OP(ROWS_FIRST), four + 3,
                       SHARED_ADDRESS(tile) + OP(cell_at)(loader, row, slice * SLICE_DEPTH), !OP(DEEP));
        }
        return;
    }
#endif
    UNROLL for (int i = 0; i < OP(SHARE) / 8 * CELLS; i++) {
        cells[i] = *(local const Cell *)(tile + OP(cell_at)(loader, i / CELLS * 8, slice * SLICE_DEPTH + i % CELLS * CELL_DEPTH));
#if IS_COMPLEX
        cells[i] = conjugate_if(OP(CONJUGATE), cells[i]);
#endif
    }
}

