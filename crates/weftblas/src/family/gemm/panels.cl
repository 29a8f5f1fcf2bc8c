// The main loop for CPUs: a work-group is one work-item, which stands for a core. It keeps
// PANEL_ROWS x COLUMNS sums in vector registers, their lines of B in the first-level cache and a
// block of A in the second, and works through its share of the pieces in its own scratch memory.

enum { PATCH = COLUMNS * PANEL_STEP };

// Offsets count vectors.
typedef struct {
    uint pieces, block_rows;
    uint first, size, b_offset, sums_offset;
    uint a_k_major, b_k_major, a_conjugate, b_conjugate;
} Workspace;

#if IS_QUADS
// The dot product of each quad of `a` with `b`.
INLINE Lanes dots(Lanes a, uint b) {
    WITH_LANES(int) sums = 0;
    UNROLL for (int i = 0; i < 4; i++) sums += BYTE_OF(WITH_LANES(as_int), a, i) * BYTE_OF(as_int, b, i);
    return WITH_LANES(as_uint)(sums);
}
#endif

// Writes the product of a panel and COLUMNS lines to `to`, with `earlier` added if `continues`.
INLINE void multiply(global const Lanes *panel, global const REAL *lines, int depth, bool continues,
                     global const Lanes *earlier, global Lanes *to) {
    Lanes sums[COLUMNS][PANEL_STEP];
    UNROLL for (int j = 0; j < COLUMNS; j++) {
        UNROLL for (int i = 0; i < PANEL_STEP; i++) sums[j][i] = 0;
    }
    UNROLL for (int i = 0; i < PATCH * sizeof(Lanes); i += 64) EXPECT((global const char *)earlier + i);
    _Pragma("unroll 4") for (long k = 0; k < depth; k++) {
        Lanes a[PANEL_STEP];
        UNROLL for (int i = 0; i < PANEL_STEP; i++) a[i] = panel[k * PANEL_STEP + i];
        UNROLL for (int j = 0; j < COLUMNS; j++) {
            const REAL b = lines[j * PARTS * LINE + k];
#if IS_QUADS
            UNROLL for (int i = 0; i < PANEL_STEP; i++) sums[j][i] += dots(a[i], b);
#else
            // Not fma(), which processors without the instruction emulate.
            UNROLL for (int i = 0; i < PANEL_STEP; i++) sums[j][i] += a[i] * b;
#endif
#if IS_COMPLEX
            const REAL b_imaginary = lines[(j * PARTS + 1) * LINE + k];
            UNROLL for (int i = 0; i < PANEL_STEP; i += 2) {
                sums[j][i] -= a[i + 1] * b_imaginary;
                sums[j][i + 1] += a[i] * b_imaginary;
            }
#endif
        }
    }
    if (continues) {
        UNROLL for (int i = 0; i < PATCH; i++) sums[i / PANEL_STEP][i % PANEL_STEP] += earlier[i];
    }
    UNROLL for (int i = 0; i < PATCH; i++) to[i] = sums[i / PANEL_STEP][i % PANEL_STEP];
}

// What emit() does, in vectors, for a whole panel's rows of a contiguous column with no extras.
INLINE void emit_column(const Target *target, global OUT *column, global const Lanes *sums) {
    UNROLL for (int i = 0; i < PANEL_STEP; i++) {
        Lanes values = sums[i];
#if IS_COMPLEX
        const Lanes real = sums[i / 2 * 2], imag = sums[i / 2 * 2 + 1];
        values.even = i % 2 ? real.hi : real.lo;
        values.odd = i % 2 ? imag.hi : imag.lo;
#endif
        global OUT *first = column + i * (LANES / PARTS);
        values = scale_lanes(target->alpha, values);
        if (!is_zero(target->beta)) values += scale_lanes(target->beta, load_lanes(first, OUT_DTYPE));
        store_lanes(first, values, OUT_DTYPE);
    }
}

INLINE void emit_patch(const Target *target, bool partial, int row, int col, global const Lanes *patch) {
    const int rows = min((int)PANEL_ROWS, target->rows - row), cols = min((int)COLUMNS, target->cols - col);
    const bool is_inside = inside_by(target, row, col + cols - 1) > 0 && inside_by(target, row + rows - 1, col) > 0;
    const bool is_contiguous = target->c_row == 1 && (FORM != PATCHES || !(target->output_jump | target->line_jump));
    const bool is_plain = !BIAS && !ACTIVATION && (!IS_QUADS || OUT_DTYPE == I32) && (FORM != RAGGED || !is_zero(target->alpha));
    if (is_plain && !partial && is_contiguous && rows == PANEL_ROWS && is_inside) {
        ROLLED for (int j = 0; j < cols; j++) {
            emit_column(target, target->c + row + (col + j) * target->c_col, patch + j * PANEL_STEP);
        }
        return;
    }
    ROLLED for (int j = 0; j < cols; j++) {
        ROLLED for (uint i = 0; i < rows; i++) {
            global const REAL *parts = (global const REAL *)(patch + j * PANEL_STEP + i / LANES * PARTS) + i % LANES;
            Sums sum;
#if IS_COMPLEX
            SPLIT(ACC, 1, sum, (ACC)(parts[0], parts[LANES]));
#else
            SPLIT(ACC, 1, sum, parts[0]);
#endif
            const int way = partial ? PARTIAL : CHECKED;
            emit(target, way, row + i, col + j, sum, fetch(target, way, row + i, col + j));
        }
    }
}

// Moves a very long sum's kept sums to the totals that follow them, so that they start from zero
// again; or, before its last step, brings those totals back.
INLINE void bank(global Lanes *kept, int count, bool is_first, bool brings_back) {
    ROLLED for (int i = 0; i < count; i++) {
        const Lanes total = is_first ? kept[i] : kept[count + i] + kept[i];
        kept[count + i] = total;
        kept[i] = brings_back ? total : (Lanes)(0);
    }
}

kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void gemm_panels(GEMM_ARGUMENTS, const Workspace w) {
    global Lanes *const packed_a = (global Lanes *)scratch + w.first + get_group_id(0) * w.size;
    global Lanes *const packed_b = packed_a + w.b_offset;
    // One patch for finished sums, then the whole tile's sums so far.
    global Lanes *const finished = packed_a + w.sums_offset;

    ROLLED for (uint index = get_group_id(0); index < PIECES(w.pieces); index += get_num_groups(0)) {
        const Piece piece = FIND_PIECE(index);
        const Target target = FIND_TARGET(0, 0);
        const long steps = (piece.depth + BK - 1) / BK;
        const int step = round_up((piece.depth + steps - 1) / steps, LANES);

        ROLLED for (long done = 0, taken = 1; done < piece.depth; done += step, taken++) {
            const int depth = min((long)step, piece.depth - done);
            const bool last = done + depth == piece.depth;
            const Block b_block = {
                b + piece.b + done * g.b.col, g.b.row, g.b.col, piece.cols, depth, w.b_k_major, w.b_conjugate,
            };
            pack(&b_block, packed_b, false);

            global Lanes *so_far = finished;
            ROLLED for (int top = 0; top < piece.rows; top += w.block_rows) {
                const int rows = min((int)w.block_rows, piece.rows - top);
                const Block a_block = {
                    a + piece.a + top * g.a.row + done * g.a.col, g.a.row, g.a.col, rows, depth, w.a_k_major, w.a_conjugate,
#if A_GATHERS
                    &g.images, taps_of(&g, &piece, scratch) + done, piece.row + top,
#endif
                };
                pack(&a_block, packed_a, true);

                ROLLED for (int col = 0; col < piece.cols; col += COLUMNS) {
                    global const REAL *lines = (global const REAL *)packed_b + col * (PARTS * LINE);
                    global const Lanes *panel = packed_a;
                    ROLLED for (int row = 0; row < rows; row += PANEL_ROWS) {
                        if (steps > 1) so_far += PATCH;
                        const int first = top + row;
                        if (inside_by(&target, first, col + COLUMNS - 1) >= 0 || inside_by(&target, first + PANEL_ROWS - 1, col) >= 0) {
                            multiply(panel, lines, depth, done > 0, so_far, last ? finished : so_far);
                            if (last) emit_patch(&target, piece.partial >= 0, first, col, finished);
                        }
                        panel += round_up(depth, LANES) * PANEL_STEP;
                    }
                }
            }
            const bool next_is_last = done + 2 * step >= piece.depth;
            if (!last && taken >= BLOCK_TERMS && (taken % BLOCK_TERMS == 0 || next_is_last)) {
                bank(finished + PATCH, so_far - finished, taken == BLOCK_TERMS, next_is_last);
            }
        }
    }
}
