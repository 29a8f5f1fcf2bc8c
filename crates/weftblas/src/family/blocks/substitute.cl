// Substitution for CPUs: a work-group is one work-item, which stands for a core. It copies the
// triangle to its own scratch memory, and then solves for one panel of right-hand sides at a time.
// Vectors lie across the right-hand sides, so each lane does plain substitution on its own.

typedef struct { Strides a, sides, x; } System;

typedef struct {
    // A member's right-hand sides, and the vectors that they fill.
    long cols, vectors, batch;
    // The order, and the rows of the copies: whole strips, in whole squares of LANES x LANES.
    int order, padded;
    int upper, unit, conjugate;
    // A core's scratch memory, in vectors.
    int size;
} Sizes;

enum {
    PANEL_COLS = VECTORS * LANES,
    // Vectors in one row of a panel: the real parts, then any imaginary ones.
    PANEL_STEP = VECTORS * PARTS,
};

// Part of a matrix, as lines along its shorter stride. Strides count bytes.
typedef struct {
    global char *corner;
    long line_stride, stride;
    int lines, length;
    bool lines_are_cols;
} Block;

INLINE int bytes_of(const int dtype) { return dtype == DTYPE ? T_BYTES : ACC_BYTES; }

INLINE Block block_of(global const void *buffer, const Strides *at, long member, long col, int rows, int cols, const int dtype) {
    global char *corner = (global char *)buffer + (at->offset + member * at->batch + col * at->col) * bytes_of(dtype);
    const long down = at->row * bytes_of(dtype), across = at->col * bytes_of(dtype);
    const Block by_cols = {corner, across, down, cols, rows, true}, by_rows = {corner, down, across, rows, cols, false};
    return abs(down) <= abs(across) ? by_cols : by_rows;
}

INLINE bool has_run(const Block *block, int first, const int dtype) {
    return block->stride == bytes_of(dtype) && first + LANES <= block->length;
}

// Copies the square at `row` and `col` to rows that are `row_step` apart, with zeros past the block.
INLINE void read_square(const Block *block, int row, int col, REAL imag_sign,
                        global Lanes *to, int row_step, int part_step, const int dtype) {
    const int line = block->lines_are_cols ? col : row, first = block->lines_are_cols ? row : col;
    const int lines = min((int)LANES, block->lines - line), length = min((int)LANES, block->length - first);
    global const char *from = block->corner + line * block->line_stride + first * block->stride;
    UNROLL for (int part = 0; part < PARTS; part++, to += part_step) {
        Lanes square[LANES];
        if (has_run(block, first, dtype) && lines == LANES) {
            UNROLL for (int i = 0; i < LANES; i++) square[i] = load_part(from + i * block->line_stride, part, dtype);
        } else {
            UNROLL for (int i = 0; i < LANES; i++) to[i * row_step] = 0;
            if (lines <= 0 || length <= 0) continue;
            ROLLED for (int i = 0; i < lines; i++) {
                global const char *run = from + i * block->line_stride;
                if (has_run(block, first, dtype)) {
                    to[i * row_step] = load_part(run, part, dtype);
                    continue;
                }
                ROLLED for (int j = 0; j < length; j++, run += block->stride) {
                    const ACC element = dtype == DTYPE ? widen(*(global const T *)run) : *(global const ACC *)run;
                    ((global REAL *)(to + i * row_step))[j] = ((const REAL *)&element)[part];
                }
            }
            UNROLL for (int i = 0; i < LANES; i++) square[i] = to[i * row_step];
        }
        if (block->lines_are_cols) transpose(square);
        UNROLL for (int i = 0; i < LANES; i++) to[i * row_step] = part ? imag_sign * square[i] : square[i];
    }
}

// Copies a square of a panel back, and spoils it.
INLINE void write_square(const Block *block, int row, int col, global Lanes *from) {
    const int line = block->lines_are_cols ? col : row, first = block->lines_are_cols ? row : col;
    const int lines = min((int)LANES, block->lines - line), length = min((int)LANES, block->length - first);
    if (block->lines_are_cols) {
        UNROLL for (int part = 0; part < PARTS; part++) {
            Lanes square[LANES];
            UNROLL for (int i = 0; i < LANES; i++) square[i] = from[i * PANEL_STEP + part * VECTORS];
            transpose(square);
            UNROLL for (int i = 0; i < LANES; i++) from[i * PANEL_STEP + part * VECTORS] = square[i];
        }
    }
    ROLLED for (int i = 0; i < lines; i++, from += PANEL_STEP) {
        global char *to = block->corner + (line + i) * block->line_stride + first * block->stride;
        if (has_run(block, first, DTYPE)) {
            UNROLL for (int piece = 0; piece < PARTS; piece++) {
                Lanes values = from[0];
#if IS_COMPLEX
                values.even = piece ? from[0].hi : from[0].lo;
                values.odd = piece ? from[VECTORS].hi : from[VECTORS].lo;
#endif
                store_lanes(to + piece * sizeof(Lanes), values, DTYPE);
            }
            continue;
        }
        ROLLED for (int j = 0; j < length; j++, to += block->stride) {
            global const REAL *parts = (global const REAL *)from + j;
#if IS_COMPLEX
            *(global T *)to = (ACC)(parts[0], parts[PANEL_COLS]);
#else
            *(global T *)to = narrow(parts[0]);
#endif
        }
    }
}

// The element of the copied triangle in column `k` of the row that starts at `line`.
INLINE ACC coefficient(global const REAL *line, long part_step, long k) {
#if IS_COMPLEX
    return (ACC)(line[k], line[part_step + k]);
#else
    return line[k];
#endif
}

// The loops over a row's first `vectors` have constant bounds: LLVM unrolls before it inlines, and
// would otherwise leave the strip in memory.

// sums -= factor * row. Not fma(), which processors without the instruction emulate.
INLINE void subtract(Lanes *sums, ACC factor, const Lanes *row, const int vectors) {
    UNROLL for (int v = 0; v < VECTORS; v++) {
        if (v >= vectors) continue;
#if IS_COMPLEX
        sums[v] -= row[v] * factor.x;
        sums[v] += row[VECTORS + v] * factor.y;
        sums[VECTORS + v] -= row[VECTORS + v] * factor.x;
        sums[VECTORS + v] -= row[v] * factor.y;
#else
        sums[v] -= row[v] * factor;
#endif
    }
}

// What scale() does, to a row.
INLINE void scale_row(Lanes *row, ACC factor, const int vectors) {
    UNROLL for (int v = 0; v < VECTORS; v++) {
        if (v >= vectors) continue;
#if IS_COMPLEX
        const Lanes real = row[v], imag = row[VECTORS + v];
        row[v] = factor.y == 0 ? real * factor.x : real * factor.x - imag * factor.y;
        row[VECTORS + v] = factor.y == 0 ? imag * factor.x : imag * factor.x + real * factor.y;
#else
        row[v] *= factor;
#endif
    }
}

// What divide() does, to a row.
INLINE void divide_row(Lanes *row, Pivot pivot, const int vectors) {
#if IS_COMPLEX
    scale_row(row, (ACC)(pivot.real, -pivot.imag), vectors);
#else
    scale_row(row, pivot.real, vectors);
#endif
    UNROLL for (int v = 0; v < PANEL_STEP; v++) {
        if (v % VECTORS >= vectors) continue;
        const Lanes rough = row[v] * pivot.inverse;
        const Lanes corrected = rough + (row[v] - rough * pivot.divisor) * pivot.inverse;
        row[v] = corrected - corrected == 0 ? corrected : rough;
    }
}

// Solves for the first `vectors` vectors of each of the panel's rows, STRIP rows at a time.
INLINE void substitute(const Sizes *sizes, ACC alpha, global const REAL *triangle, long part_step,
                       global const Pivot *pivots, global Lanes *panel, const int vectors) {
    const int rows = (sizes->order + STRIP - 1) / STRIP * STRIP, direction = sizes->upper ? -1 : 1;
    ROLLED for (int solved = 0; solved < rows; solved += STRIP) {
        const long first = sizes->upper ? rows - 1 - solved : solved;
        global const REAL *lines[STRIP];
        Lanes strip[STRIP][PANEL_STEP];
        UNROLL for (int i = 0; i < STRIP; i++) {
            const long row = first + i * direction;
            lines[i] = triangle + row * PARTS * part_step;
            UNROLL for (int v = 0; v < PANEL_STEP; v++) strip[i][v] = panel[row * PANEL_STEP + v];
            scale_row(strip[i], alpha, vectors);
        }
        const long start = sizes->upper ? first + 1 : 0;
        _Pragma("unroll 2") for (long k = start; k < start + solved; k++) {
            Lanes known[PANEL_STEP];
            UNROLL for (int v = 0; v < PANEL_STEP; v++) known[v] = panel[k * PANEL_STEP + v];
            UNROLL for (int i = 0; i < STRIP; i++) subtract(strip[i], coefficient(lines[i], part_step, k), known, vectors);
        }
        UNROLL for (int i = 0; i < STRIP; i++) {
            const long row = first + i * direction;
            if (!sizes->unit) divide_row(strip[i], pivots[row], vectors);
            UNROLL for (int v = 0; v < PANEL_STEP; v++) {
                if (v % VECTORS < vectors) panel[row * PANEL_STEP + v] = strip[i][v];
            }
            UNROLL for (int j = i + 1; j < STRIP; j++) subtract(strip[j], coefficient(lines[j], part_step, row), strip[i], vectors);
        }
    }
}

kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void triangle_panels(const System at, const Sizes sizes, const ACC alpha,
                     global const T *a, global const ACC *sides, global T *x, global Lanes *scratch) {
    // An odd number of vectors keeps a strip's lines out of each other's cache sets.
    const int order = sizes.order, padded = sizes.padded, line_step = padded / LANES | 1;
    global Lanes *const panel = scratch + get_group_id(0) * sizes.size;
    global Lanes *const triangle = panel + padded * PANEL_STEP;
    global Pivot *const pivots = (global Pivot *)(triangle + padded * PARTS * line_step);

    // Cores share out vectors of right-hand sides, so that few are still shared evenly.
    const long all = sizes.vectors * sizes.batch;
    const long start = all * get_group_id(0) / get_num_groups(0), end = all * (get_group_id(0) + 1) / get_num_groups(0);
    ROLLED for (long next = start, vectors; next < end; next += vectors) {
        const long member = next / sizes.vectors, place = next % sizes.vectors;
        if (next == start || (place == 0 && at.a.batch != 0)) {
            // Squares on the diagonal bring along some of the other triangle, which is never used.
            const Block from = block_of(a, &at.a, member, 0, order, order, DTYPE);
            const bool ends_on_diagonal = from.lines_are_cols == sizes.upper;
            ROLLED for (int line = 0; line < padded; line += LANES) {
                ROLLED for (int first = ends_on_diagonal ? 0 : line; first < (ends_on_diagonal ? line + 1 : padded); first += LANES) {
                    const int row = from.lines_are_cols ? first : line, col = from.lines_are_cols ? line : first;
                    read_square(&from, row, col, sizes.conjugate ? -1 : 1, triangle + row * PARTS * line_step + col / LANES,
                                PARTS * line_step, line_step, DTYPE);
                }
            }
            ROLLED for (int row = 0; !sizes.unit && row < padded; row++) {
                global const REAL *line = (global const REAL *)(triangle + row * PARTS * line_step);
                pivots[row] = prepare(row < order ? coefficient(line, line_step * LANES, row) : from_real(1));
            }
        }

        vectors = min(end - next, sizes.vectors - place) >= VECTORS ? VECTORS : 1;
        const int cols = min(vectors * LANES, sizes.cols - place * LANES);
        const Block from = block_of(sides, &at.sides, member, place * LANES, order, cols, ACC_DTYPE);
        ROLLED for (int row = 0; row < padded; row += LANES) {
            ROLLED for (int v = 0; v < vectors; v++) {
                read_square(&from, row, v * LANES, 1, panel + row * PANEL_STEP + v, PANEL_STEP, VECTORS, ACC_DTYPE);
            }
        }
        if (vectors == VECTORS) substitute(&sizes, alpha, (global const REAL *)triangle, line_step * LANES, pivots, panel, VECTORS);
        else substitute(&sizes, alpha, (global const REAL *)triangle, line_step * LANES, pivots, panel, 1);
        const Block to = block_of(x, &at.x, member, place * LANES, order, cols, DTYPE);
        ROLLED for (int row = 0; row < order; row += LANES) {
            ROLLED for (int v = 0; v < vectors; v++) write_square(&to, row, v * LANES, panel + row * PANEL_STEP + v);
        }
    }
}
