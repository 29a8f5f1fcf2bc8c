// Copies blocks of A and B into the order that the panel loop reads, as real numbers of the sums'
// precision, with the two parts of complex numbers apart.
//
// A becomes panels of PANEL_ROWS rows, depth by depth. B becomes one line for each column of C.

enum {
    PANEL_ROWS = VECTORS * LANES,
    // Vectors at one depth of a panel of A.
    PANEL_STEP = VECTORS * PARTS,
    // The padding keeps B's lines out of each other's cache sets.
    LINE = BK + 16,
};

// A block of A or of B transposed. Rows and depths count from its corner.
typedef struct {
    global const T *corner;
    long row_stride, depth_stride;
    int rows, depth;
    // Whether it is read along the depth rather than along the rows.
    bool k_major;
    bool conjugate;
#if A_GATHERS
    const Images *images;
    global const Tap *taps;
    uint first_pixel;
#endif
} Block;

INLINE global const T *address_in(const Block *block, int row, int depth) {
    return block->corner + row * block->row_stride + depth * block->depth_stride;
}

// Whether `lines` runs of LANES elements, the first at this place, are exactly what memory holds
// there, so that they can be loaded as vectors.
INLINE bool is_stored(const Block *block, int row, int depth, int lines, const bool is_a) {
    if (A_GATHERS && is_a) return false;
    return block->k_major
        ? block->depth_stride == 1 && row + lines <= block->rows && depth + LANES <= block->depth
        : block->row_stride == 1 && row + LANES <= block->rows && depth + lines <= block->depth;
}

#if A_GATHERS
// One part of one tap of neighbouring patches.
INLINE Lanes gather_part(const Block *block, int row, int depth, const int part) {
    const Images *images = block->images;
    const uint2 size = (uint2)(images->height, images->width);
    const Tap tap = block->taps[depth];
    const int present = min((int)LANES, block->rows - row);
    Corner corner = find_corner(images, block->corner, block->first_pixel + row);
    uint left_in_line = images->output_width - (block->first_pixel + row) % images->output_width;
    if (present == LANES && left_in_line >= LANES && images->stride_x == 1 && images->pixel_stride == 1
        && is_in_image(size, &corner, &tap) && corner.x + tap.x + LANES <= size.y) {
        return load_part(corner.address + tap.offset, part, DTYPE);
    }
    RUN(REAL, LANES) run;
    run.all = 0;
    ROLLED for (int i = 0; i < present; i++, left_in_line--) {
        if (left_in_line == 0) {
            corner = find_corner(images, block->corner, block->first_pixel + row + i);
            left_in_line = images->output_width;
        }
        if (is_in_image(size, &corner, &tap)) {
            const ACC element = widen(corner.address[tap.offset]);
            run.at[i] = ((const REAL *)&element)[part];
        }
        corner.x += images->stride_x;
        corner.address += images->stride_x * images->pixel_stride;
    }
    return run.all;
}
#endif

// One part of any run, with zeros past the block's edges.
INLINE Lanes fetch_part(const Block *block, int row, int depth, const int part, const bool is_a) {
    if (is_stored(block, row, depth, 1, is_a)) return load_part(address_in(block, row, depth), part, DTYPE);
    if (row >= block->rows || depth >= block->depth) return 0;
#if A_GATHERS
    if (is_a) return gather_part(block, row, depth, part);
#endif
    RUN(REAL, LANES) run;
    run.all = 0;
    const int present = min((int)LANES, block->k_major ? block->depth - depth : block->rows - row);
    ROLLED for (int i = 0; i < present; i++) {
        const ACC element = widen(*address_in(block, block->k_major ? row : row + i, block->k_major ? depth + i : depth));
        run.at[i] = ((const REAL *)&element)[part];
    }
    return run.all;
}

INLINE int round_up(int count, int unit) { return (count + unit - 1) / unit * unit; }

// Works in squares of LANES x LANES elements, in the order of the operand's memory.
INLINE void pack(const Block *block, global Lanes *packed, const bool is_a) {
    const bool k_major = block->k_major;
    const int rows = round_up(block->rows, is_a ? PANEL_ROWS : COLUMNS), depth = round_up(block->depth, LANES);
    const long line_stride = k_major ? block->row_stride : block->depth_stride;
    const int line_step = is_a ? PANEL_STEP : PARTS * LINE / LANES, part_step = is_a ? 1 : LINE / LANES;
    ROLLED for (int across = 0; across < (k_major ? rows : depth); across += LANES) {
        ROLLED for (int along = 0; along < (k_major ? depth : rows); along += LANES) {
            const uint row = k_major ? across : along, k = k_major ? along : across;
            global Lanes *to = is_a ? packed + (row / PANEL_ROWS * depth + k) * PANEL_STEP + row % PANEL_ROWS / LANES * PARTS
                                    : packed + row * line_step + k / LANES;
            UNROLL for (int part = 0; part < PARTS; part++) {
                Lanes square[LANES];
                if (is_stored(block, row, k, LANES, is_a)) {
                    global const T *from = address_in(block, row, k);
                    UNROLL for (int i = 0; i < LANES; i++) {
                        square[i] = load_part(from + i * line_stride, part, DTYPE);
                        if (part == 0) EXPECT(from + (i + LANES) * line_stride);
                    }
                } else {
                    Lanes lines[LANES];
                    ROLLED for (int i = 0; i < LANES; i++) {
                        lines[i] = fetch_part(block, k_major ? row + i : row, k_major ? k : k + i, part, is_a);
                    }
                    UNROLL for (int i = 0; i < LANES; i++) square[i] = lines[i];
                }
                if (k_major == is_a) transpose(square);
                const REAL sign = part && block->conjugate ? -1 : 1;
                UNROLL for (int i = 0; i < LANES; i++) to[i * line_step + part * part_step] = sign * square[i];
            }
        }
    }
}

