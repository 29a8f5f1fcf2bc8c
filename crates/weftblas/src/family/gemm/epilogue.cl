// From finished sums to C.

// Where a work-item's sums go. Rows and columns count from its first one, so most are constants.
typedef struct {
    global OUT *c;
    global const OUT *bias;
    global ACC *partial;
    long c_row, c_col, bias_row, bias_col;
    FINAL alpha, beta;
    int rows, cols, tile_rows;
    int skew, slope, hermitian;
    uint first_pixel, pixels, output_width;
    long output_jump, line_jump;
#if IS_QUADS
    global const float *row_scales, *col_scales;
    long row_scale_stride, col_scale_stride;
    int scaled_rows, scaled_cols, modulus, reciprocal;
#endif
} Target;

#if IS_QUADS
#define FIND_TARGET(row, col) \
    with_finishing(find_target(&g, &piece, row, col, c, bias, scratch), &piece, row, col, &finishing, row_scales, col_scales)

INLINE Target with_finishing(Target target, const Piece *piece, int row, int col, const Finishing *finishing,
                             global const float *row_scales, global const float *col_scales) {
    target.row_scales = row_scales + offset_of(&finishing->rows, piece->row + row, 0, piece->batch);
    target.scaled_rows = row_scales ? target.rows : 0;
    target.col_scales = col_scales + offset_of(&finishing->cols, 0, piece->col + col, piece->batch);
    target.scaled_cols = col_scales ? target.cols : 0;
    target.row_scale_stride = finishing->rows.row;
    target.col_scale_stride = finishing->cols.col;
    target.modulus = 256 - ((piece->batch < 8 ? finishing->moduli[0] : finishing->moduli[1]) >> piece->batch % 8 * 8 & 255);
    target.reciprocal = UINT_MAX / target.modulus;
    return target;
}
#else
#define FIND_TARGET(row, col) find_target(&g, &piece, row, col, c, bias, scratch)
#endif

INLINE Target find_target(const Gemm *g, const Piece *piece, int row, int col, global OUT *c,
                          global const OUT *bias, global ACC *scratch) {
    Target target;
    target.c_row = C_VECTORS ? 1 : g->c.row;
    target.c_col = g->c.col;
    target.c = c + piece->c + row * target.c_row + col * target.c_col;
    target.bias = bias + (BIAS ? offset_of(&g->bias, piece->row + row, piece->col + col, piece->batch) : 0);
    target.partial = scratch + g->partials_offset + ((long)max(piece->partial, 0) * g->tile_cols + col) * g->tile_rows + row;
    target.bias_row = g->bias.row;
    target.bias_col = g->bias.col;
    target.alpha = piece->alpha;
    target.beta = piece->beta;
    target.rows = piece->rows - row;
    target.cols = piece->cols - col;
    target.tile_rows = g->tile_rows;
    target.skew = piece->skew + row - col;
    target.slope = g->slope;
    target.hermitian = g->hermitian;
    target.first_pixel = piece->row + row;
    target.pixels = g->images.pixels;
    target.output_jump = g->images.output_jump;
    target.output_width = g->images.output_width;
    target.line_jump = g->images.line_jump;
    return target;
}

INLINE global OUT *element_of(const Target *target, int row, int col) {
    const uint pixel = target->first_pixel + row;
    long jumps = FORM == PATCHES ? pixel / target->pixels * target->output_jump : 0;
#ifdef JUMPS_LINES
    jumps += pixel % target->pixels / target->output_width * target->line_jump;
#endif
    return target->c + row * target->c_row + col * target->c_col + jumps;
}

// How far within the written triangle an element is: 0 on the diagonal, negative outside.
INLINE int inside_by(const Target *target, int row, int col) {
    return FORM == TRIANGULAR ? target->slope * (target->skew + row - col) : 1;
}

#if IS_SCALED
// A sum of integers times its scales. The place need not be in C.
INLINE float with_scales(const Target *target, int row, int col, ACC sum) {
    const float row_scale = row < target->scaled_rows ? target->row_scales[row * target->row_scale_stride] : 1;
    const float col_scale = col < target->scaled_cols ? target->col_scales[col * target->col_scale_stride] : 1;
    return as_int(sum) * row_scale * (col_scale * target->alpha);
}
#endif

// A sum times all its factors.
INLINE FINAL scaled(const Target *target, int row, int col, ACC sum) {
#if IS_SCALED && defined(SCALES_FIRST)
    return as_float(sum);
#elif IS_SCALED
    return with_scales(target, row, col, sum);
#elif OUT_DTYPE == I16
    // Not the least residue, but one from 0 to three times the modulus.
    return sum - (uint)(mul_hi(as_int(sum), target->reciprocal) - 1) * target->modulus;
#elif FORM == RAGGED
    return is_zero(target->alpha) ? ZERO : scale(target->alpha, sum);
#else
    return scale(target->alpha, sum);
#endif
}

// The bias and the activation.
INLINE FINAL bias_and_activate(const Target *target, int row, int col, FINAL value) {
#if BIAS
    value += conjugate_if(BIAS == 2, widen_out(target->bias[row * target->bias_row + col * target->bias_col]));
#endif
    return activate(ACTIVATION, value);
}

// Sums for EMIT_RUN neighbouring rows, starting at a multiple of EMIT_RUN.
typedef HELD_RUN(ACC, EMIT_RUN) Sums;
typedef HELD_RUN(OUT, EMIT_RUN) Outputs;

// How sums are written. A WHOLE tile meets no edge and no diagonal; a PLAIN one also has beta = 0.
#define CHECKED 0
#define WHOLE 1
#define PLAIN 2
#define PARTIAL 3

// Runs write(way) with the way that suits the piece, as a constant. Only triangles gain by WHOLE.
#define WRITE_PIECE(write) \
    if (piece.partial >= 0) { write(PARTIAL); } \
    else if (C_VECTORS && is_whole(&g, &piece) && is_zero(piece.beta)) { write(PLAIN); } \
    else if (C_VECTORS && is_whole(&g, &piece) && FORM == TRIANGULAR) { write(WHOLE); } \
    else { write(CHECKED); }

INLINE bool is_whole(const Gemm *g, const Piece *piece) {
    const int clearance = g->slope > 0 ? piece->skew - piece->cols : -piece->skew - piece->rows;
    return piece->rows == g->tile_rows && piece->cols == g->tile_cols && (FORM != TRIANGULAR || clearance >= 0);
}

// A loop whose tile's sides are run-time values holds sums outside the tile.
INLINE bool is_in_tile(const Target *target, int row, int col) {
#ifdef VARIABLE_TILE
    return (row < target->rows) & (col < target->cols);
#else
    return true;
#endif
}

INLINE bool is_written(const Target *target, const int way, int row, int col) {
    if (way != CHECKED) return is_in_tile(target, row, col);
    return (row < target->rows) & (col < target->cols) & (inside_by(target, row, col) >= 0);
}

INLINE bool reads_c(const Target *target, const int way) {
    return way == WHOLE || (way == CHECKED && !is_zero(target->beta));
}

INLINE bool moves_vectors(const int way) {
    return C_VECTORS && sizeof(Outputs) <= 16 && (FORM != TRIANGULAR || way != CHECKED);
}

// What C holds at a run, if that is needed. No load can overtake a store that might alias it, so
// main loops fetch this many runs, about 16 registers, before they emit any.
enum { FETCHED_RUNS = MAX(MIN(64 / sizeof(Outputs), C_VECTORS ? 16 : 16 / EMIT_RUN), 1) };

INLINE Outputs fetch(const Target *target, const int way, int row, int col) {
    Outputs old;
    SPLIT(OUT, EMIT_RUN, old, 0);
    if (moves_vectors(way)) {
        if (reads_c(target, way) & is_written(target, way, row, col)) {
            SPLIT(OUT, EMIT_RUN, old, *(global const PASTE(OUT_, EMIT_RUN) *)element_of(target, row, col));
        }
        return old;
    }
    UNROLL for (int i = 0; i < EMIT_RUN; i++) {
        if (reads_c(target, way) & is_written(target, way, row + i, col)) old.at[i] = *element_of(target, row + i, col);
    }
    return old;
}

INLINE void emit(const Target *target, const int way, int row, int col, Sums given, Outputs run) {
    // Partial sums are scaled too, but for integers, which stay exact. Stored as they are, they would be tied
    // to consecutive registers, whose banks collide with the operands' all through the main loop.
    UNROLL for (int i = 0; i < (IS_QUADS ? 0 : EMIT_RUN); i++) given.at[i] = scaled(target, row + i, col, given.at[i]);
    if (way == PARTIAL) {
        if (col < target->cols && is_in_tile(target, row, col)) *(global PASTE(ACC_, EMIT_RUN) *)(target->partial + row + col * target->tile_rows) = JOINED(ACC, EMIT_RUN, given);
        return;
    }
#if IS_QUADS
    struct { FINAL at[EMIT_RUN]; } sums;
    UNROLL for (int i = 0; i < EMIT_RUN; i++) sums.at[i] = scaled(target, row + i, col, given.at[i]);
#else
    Sums sums = given;
#endif
    if (way != PLAIN) {
        UNROLL for (int i = 0; i < EMIT_RUN; i++) sums.at[i] += scale(target->beta, widen_out(run.at[i]));
    }
    if (moves_vectors(way)) {
        if (!is_written(target, way, row, col)) return;
        UNROLL for (int i = 0; i < EMIT_RUN; i++) run.at[i] = narrow_out(bias_and_activate(target, row + i, col, sums.at[i]));
        *(global PASTE(OUT_, EMIT_RUN) *)element_of(target, row, col) = JOINED(OUT, EMIT_RUN, run);
        return;
    }
    UNROLL for (int i = 0; i < EMIT_RUN; i++) {
#if IS_COMPLEX
        if (inside_by(target, row + i, col) == 0 && target->hermitian) sums.at[i].y = 0;
#endif
        if (is_written(target, way, row + i, col)) {
            *element_of(target, row + i, col) = narrow_out(bias_and_activate(target, row + i, col, sums.at[i]));
        }
    }
}

