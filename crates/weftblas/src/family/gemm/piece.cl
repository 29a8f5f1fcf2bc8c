// The arguments that every main loop takes, and a work-group's piece of the work.

// FORM: a plain product; one that writes a triangle of C; a batch given by a list; a convolution, whose
// A is the patches of images; groups that share the lines of one C; or a list of unequal products.
#define DENSE 0
#define TRIANGULAR 1
#define LISTED 2
#define PATCHES 3
#define RAGGED 4
#define UNEQUAL 5

// Rows of A and C count the output's pixels, image after image.
typedef struct {
    long pixel_stride, image_stride, output_jump, line_jump, taps_offset;
    uint pixels, output_width, height, width;
    int stride_y, stride_x, padding_y, padding_x, dilation_y, dilation_x;
    uint channels, filter_width, taps, flipped;
} Images;

typedef struct {
    // For A and B, rows are the outer axis and columns the depth.
    Strides a, b, c, bias;
    Images images;
    long m, n, k;
    long split_depth, partials_offset;
    uint tile_rows, tile_cols, tiles_m, tiles_n;
    uint band, whole, rest, splits;
    // Of a triangle: 1 if it is the lower, -1 if the upper; whether its diagonal is real.
    int slope, hermitian;
} Gemm;

typedef struct { long a, b, c, unused; ACC alpha __attribute__((aligned(16))), beta __attribute__((aligned(16))); } Member;

#if IS_QUADS
// What sums of integers are finished with: factors in C's shape, or for each batch member 256 less its modulus.
typedef struct { Strides rows, cols; ulong moduli[2]; } Finishing;
#define MORE_ARGUMENTS , const Finishing finishing, global const float *restrict row_scales, global const float *restrict col_scales
#elif FORM == RAGGED || FORM == UNEQUAL
#define MORE_ARGUMENTS GROUP_ARGUMENTS
#else
#define MORE_ARGUMENTS
#endif

// Each unequal product has its own strides and buffers, which FIND_PIECE puts in the arguments' place.
#if FORM == UNEQUAL
#define FIXED
#define APART
#else
#define FIXED const
#define APART restrict
#endif

#define GEMM_ARGUMENTS \
    FIXED Gemm g, const FINAL alpha, const FINAL beta, global const T *APART a, global const T *APART b, \
    global OUT *c, global const OUT *restrict bias, global const Member *restrict members, global ACC *scratch MORE_ARGUMENTS

// One tile of C, or a part of its sum.
typedef struct {
    long row, col, batch;
    long first_k, depth;
    int rows, cols;
    // Where it starts in each buffer.
    long a, b, c;
    FINAL alpha, beta;
    // Which partial tile it writes; negative if it writes C.
    int partial;
    // Row minus column at its corner, which for a triangle says how far from the diagonal it is.
    int skew;
} Piece;

INLINE long offset_of(const Strides *strides, long row, long col, long batch) {
    return strides->offset + row * strides->row + col * strides->col + batch * strides->batch;
}

// Down bands of columns, so that a wave of tiles reads few rows of A and few columns of B.
INLINE void place_in_band(const Gemm *g, Piece *piece, uint tile, uint tiles_m, uint tiles_n) {
    const uint band_start = tile / tiles_m / g->band * g->band;
    const uint width = min(g->band, tiles_n - band_start);
    tile -= band_start * tiles_m;
    piece->row = (long)(tile / width) * g->tile_rows;
    piece->col = (long)(band_start + tile % width) * g->tile_cols;
}

// Through the squares that touch the triangle, each a whole number of tiles.
INLINE void place_in_triangle(const Gemm *g, Piece *piece, uint tile) {
    const int FAR = 1 << 20;
    const uint side = max(g->tile_rows, g->tile_cols), per_square = side / min(g->tile_rows, g->tile_cols);
    const uint square = tile / per_square;
    uint line = (uint)sqrt(2.0f * square) + 1;
    while (line * (line + 1) / 2 > square) line--;
    const uint along = square - line * (line + 1) / 2;
    piece->row = (long)(g->slope > 0 ? line : along) * side + tile % per_square * g->tile_rows % side;
    piece->col = (long)(g->slope > 0 ? along : line) * side + tile % per_square * g->tile_cols % side;
    piece->skew = clamp(piece->row - piece->col, (long)-FAR, (long)FAR);
    if (piece->row >= g->m || piece->col >= g->n) {
        // A square may hang over the edge. Such a tile sums one term somewhere safe and writes nothing.
        piece->row = piece->col = 0;
        piece->depth = 1;
        piece->skew = -g->slope * FAR;
    }
}

#if FORM < RAGGED
#define FIND_PIECE(index) find_piece(&g, index, alpha, beta, members)
// How many there are, of the `most` that a launch allows for.
#define PIECES(most) (most)
#define IS_SPARE(index) false
#endif

INLINE Piece find_piece(const Gemm *g, uint index, FINAL alpha, FINAL beta, global const Member *members) {
    Piece piece;
    piece.first_k = 0;
    piece.depth = g->k;
    piece.partial = -1;
    piece.skew = 0;
    uint tile = index;
    if (index >= g->whole) {
        piece.partial = index - g->whole;
        tile = g->whole + piece.partial % g->rest;
        piece.first_k = piece.partial / g->rest * g->split_depth;
        piece.depth = min(g->split_depth, g->k - piece.first_k);
    }
    const uint per_matrix = g->tiles_m * g->tiles_n;
    piece.batch = tile / per_matrix;
    if (FORM == TRIANGULAR) {
        place_in_triangle(g, &piece, tile % per_matrix);
    } else {
        place_in_band(g, &piece, tile % per_matrix, g->tiles_m, g->tiles_n);
    }
    piece.rows = min((long)g->tile_rows, g->m - piece.row);
    piece.cols = min((long)g->tile_cols, g->n - piece.col);

    piece.a = offset_of(&g->a, piece.row, piece.first_k, piece.batch);
    piece.b = offset_of(&g->b, piece.col, piece.first_k, piece.batch);
    piece.c = offset_of(&g->c, piece.row, piece.col, piece.batch);
    piece.alpha = alpha;
    piece.beta = beta;
#if FORM == LISTED
    global const Member *member = members + piece.batch;
    piece.a += member->a;
    piece.b += member->b;
    piece.c += member->c;
    piece.alpha = member->alpha;
    piece.beta = member->beta;
#endif
    return piece;
}

#define A_GATHERS (FORM == PATCHES)
#define B_GATHERS 0

#if FORM == PATCHES
// One step of a convolution's sum: how far from a patch's corner it reads.
typedef struct __attribute__((aligned(16))) { long offset; uint y, x; } Tap;

INLINE Tap load_tap(global const Tap *from) {
    const uint4 words = *(global const uint4 *)from;
    const Tap tap = {as_long(words.xy), words.z, words.w};
    return tap;
}

// A patch's corner, which may lie in the padding.
typedef struct { global const T *address; uint y, x; } Corner;

INLINE global const Tap *taps_of(const Gemm *g, const Piece *piece, global const ACC *scratch) {
    return (global const Tap *)scratch + g->images.taps_offset + piece->first_k;
}

// With the channels last, a step of the sum is (tap, channel), and no list is needed.
INLINE Tap find_tap(const Images *images, uint step) {
    const uint place = step / images->channels, turned = images->flipped ? images->taps - 1 - place : place;
    Tap tap;
    tap.y = turned / images->filter_width * images->dilation_y;
    tap.x = turned % images->filter_width * images->dilation_x;
    tap.offset = step % images->channels + (tap.y * images->width + tap.x) * images->pixel_stride;
    return tap;
}

INLINE Corner find_corner(const Images *images, global const T *first_image, uint row) {
    const uint image = row / images->pixels, pixel = row % images->pixels;
    const int y = (int)(pixel / images->output_width) * images->stride_y - images->padding_y;
    const int x = (int)(pixel % images->output_width) * images->stride_x - images->padding_x;
    const Corner corner = {
        first_image + image * images->image_stride + ((long)y * images->width + x) * images->pixel_stride, y, x,
    };
    return corner;
}

// Negative positions wrap round, and so are outside too.
INLINE bool is_in_image(uint2 size, const Corner *corner, const Tap *tap) {
    return (corner->y + tap->y < size.x) & (corner->x + tap->x < size.y);
}
#endif

