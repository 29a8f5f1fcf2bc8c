// The three transforms that stand round the products of Winograd's F(4x4, SIZE x SIZE). PART chooses one. Each works
// on the columns of a square, then on its rows. The points are 0, 1, -1, 2, -2, for SIZE 5 also 1/2 and -1/2, and infinity.

enum { SIDE = SIZE + 3 };

typedef struct {
    // The transformed operand: a row for each tile or channel, and a batch member for each point.
    Strides points;
    // The extent of its faster axis, and an image's tiles.
    Divisor lines, tiles_down, tiles_across;
    uint items, cols_first, first_tile, tiles, writes_vectors, unused;
} Share;

#if SIZE == 5
// At a point and at its negative, from the even and the odd powers' terms.
#define BOTH_SIGNS(place, even, odd) v[(place) * step] = (even) + (odd), v[(place + 1) * step] = (even) - (odd)

INLINE void transform(ACC *v, const int step) {
    const ACC a = v[0], b = v[step], c = v[2 * step], d = v[3 * step], e = v[4 * step];
#if PART == 0
    const REAL ninth = (REAL)1 / 9, ninetieth = (REAL)1 / 90;
    BOTH_SIGNS(1, -2 * ninth * (a + c + e), -2 * ninth * (b + d));
    BOTH_SIGNS(3, ninetieth * (a + 4 * c + 16 * e), ninetieth * (2 * b + 8 * d));
    BOTH_SIGNS(5, ninetieth * (64 * a + 16 * c + 4 * e), ninetieth * (32 * b + 8 * d));
    v[7 * step] = e;
#else
    const ACC f = v[5 * step], g = v[6 * step], h = v[7 * step];
#if PART == 1
    v[0] = (a - g) + 5.25f * (e - c);
    BOTH_SIGNS(1, c + g - 4.25f * e, b + f - 4.25f * d);
    BOTH_SIGNS(3, 0.25f * c + g - 1.25f * e, 0.5f * b + 2 * f - 2.5f * d);
    BOTH_SIGNS(5, 4 * c + g - 5 * e, 2 * b + 0.5f * f - 2.5f * d);
    v[7 * step] = (h - b) + 5.25f * (d - f);
#else
    v[0] = a + (b + c) + (d + e) + (f + g);
    v[step] = (b - c) + 2 * (d - e) + 0.5f * (f - g);
    v[2 * step] = (b + c) + 4 * (d + e) + 0.25f * (f + g);
    v[3 * step] = (b - c) + 8 * (d - e) + 0.125f * (f - g) + h;
#endif
#endif
}
#else
INLINE void transform(ACC *v, const int step) {
    const ACC a = v[0], b = v[step], c = v[2 * step];
#if PART == 0
    const REAL sixth = (REAL)1 / 6;
    v[0] = 0.25f * a;
    v[step] = -sixth * (a + c + b);
    v[2 * step] = -sixth * (a + c - b);
    v[3 * step] = sixth * (0.25f * a + c + 0.5f * b);
    v[4 * step] = sixth * (0.25f * a + c - 0.5f * b);
    v[5 * step] = c;
#else
    const ACC d = v[3 * step], e = v[4 * step], f = v[5 * step];
#if PART == 1
    v[0] = 4 * a - 5 * c + e;
    v[step] = (e - 4 * c) + (d - 4 * b);
    v[2 * step] = (e - 4 * c) - (d - 4 * b);
    v[3 * step] = (e - c) + 2 * (d - b);
    v[4 * step] = (e - c) - 2 * (d - b);
    v[5 * step] = 4 * b - 5 * d + f;
#else
    v[0] = a + (b + c) + (d + e);
    v[step] = (b - c) + 2 * (d - e);
    v[2 * step] = (b + c) + 4 * (d + e);
    v[3 * step] = (b - c) + 8 * (d - e) + f;
#endif
#endif
}
#endif

kernel void winograd(LAYER_ARGUMENTS, const Share share, global ACC *restrict workspace) {
    enum { GIVEN = PART == 0 ? SIZE : SIDE, MADE = PART == 2 ? 4 : SIDE };
    uint index = get_global_id(0);
    if (index >= share.items) return;
    const uint fast = take_index(&index, &share.lines);
    const uint row = share.cols_first ? index : fast, col = share.cols_first ? fast : index;
    global ACC *points = workspace + share.points.offset + row * share.points.row + col * share.points.col;
    uint image = share.first_tile + row;
    const int x = 4 * take_index(&image, &share.tiles_across), y = 4 * take_index(&image, &share.tiles_down);

    ACC square[SIDE * SIDE];
#if PART == 0
    global const T *taps = filters + start_of(&layer.filters, 0, col) + SIZE * SIZE * (long)row * layer.filters.col;
    UNROLL for (int i = 0; i < SIZE * SIZE; i++) square[i / SIZE * SIDE + i % SIZE] = weight_at(&layer, taps, i, SIZE * SIZE);
#elif PART == 1
    const int top = y - layer.down.padding, left = x - layer.across.padding;
    const long line = layer.across.image * layer.images.col;
    global const T *from = images + start_of(&layer.images, image, col) + top * line + left * layer.images.col;
    UNROLL for (int i = 0; i < SIDE; i++, from += line) {
        const bool has_line = (row < share.tiles) & ((uint)(top + i) < layer.down.image);
        UNROLL for (int j = 0; j < SIDE; j++) {
            const bool is_inside = has_line & ((uint)(left + j) < layer.across.image);
            square[SIDE * i + j] = pixel_at(&layer, from + j * layer.images.col, is_inside, filters + layer.filters.offset);
        }
    }
#else
    if (row >= share.tiles) return;
    UNROLL for (int i = 0; i < SIDE * SIDE; i++) square[i] = points[i * share.points.batch];
#endif

    UNROLL for (int j = 0; j < GIVEN; j++) transform(square + j, SIDE);
    UNROLL for (int i = 0; i < MADE; i++) transform(square + SIDE * i, 1);

#if PART < 2
    UNROLL for (int i = 0; i < SIDE * SIDE; i++) points[i * share.points.batch] = square[i];
#else
    const ACC added = bias_of(&layer, bias, col);
    const long line = layer.across.output * layer.output.col;
    global T *to = output + start_of(&layer.output, image, col) + y * line + x * layer.output.col;
    UNROLL for (int i = 0; i < 4; i++, to += line) {
        if (y + i >= layer.down.output) return;
        HELD_RUN(T, 4) run;
        UNROLL for (int j = 0; j < 4; j++) run.at[j] = narrow(activate(GELU ? 2 : layer.activation & 1, square[SIDE * i + j] + added));
        if (T_BYTES <= 4 && share.writes_vectors) {
            *(global T_4 *)to = JOINED(T, 4, run);
            continue;
        }
        UNROLL for (int j = 0; j < 4; j++) {
            if (x + j < layer.across.output) to[j * layer.output.col] = run.at[j];
        }
    }
#endif
}
