// Winograd's F(4x4, 3x3) at the points 0, 1, -1, 2, -2 and infinity: the three transforms that
// stand round 36 products. PART chooses one. Each works on the columns of a square, then on its rows.

typedef struct {
    // The transformed operand: a row for each tile or channel, and a batch member for each point.
    Strides points;
    // The extent of its faster axis, and an image's tiles.
    Divisor lines, tiles_down, tiles_across;
    uint items, cols_first, first_tile, tiles, writes_vectors, unused;
} Share;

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

kernel void winograd(LAYER_ARGUMENTS, const Share share, global ACC *restrict workspace) {
    enum { GIVEN = PART == 0 ? 3 : 6, MADE = PART == 2 ? 4 : 6 };
    uint index = get_global_id(0);
    if (index >= share.items) return;
    const uint fast = take_index(&index, &share.lines);
    const uint row = share.cols_first ? index : fast, col = share.cols_first ? fast : index;
    global ACC *points = workspace + share.points.offset + row * share.points.row + col * share.points.col;
    uint image = share.first_tile + row;
    const int x = 4 * take_index(&image, &share.tiles_across), y = 4 * take_index(&image, &share.tiles_down);

    ACC square[36];
#if PART == 0
    global const T *taps = filters + start_of(&layer.filters, 0, col) + 9 * (long)row * layer.filters.col;
    UNROLL for (int i = 0; i < 9; i++) square[i / 3 * 6 + i % 3] = weight_at(&layer, taps, i, 9);
#elif PART == 1
    const int top = y - layer.down.padding, left = x - layer.across.padding;
    const long line = layer.across.image * layer.images.col;
    global const T *from = images + start_of(&layer.images, image, col) + top * line + left * layer.images.col;
    UNROLL for (int i = 0; i < 6; i++, from += line) {
        const bool has_line = (row < share.tiles) & ((uint)(top + i) < layer.down.image);
        UNROLL for (int j = 0; j < 6; j++) {
            const bool is_inside = has_line & ((uint)(left + j) < layer.across.image);
            square[6 * i + j] = pixel_at(&layer, from + j * layer.images.col, is_inside, filters + layer.filters.offset);
        }
    }
#else
    if (row >= share.tiles) return;
    UNROLL for (int i = 0; i < 36; i++) square[i] = points[i * share.points.batch];
#endif

    UNROLL for (int j = 0; j < GIVEN; j++) transform(square + j, 6);
    UNROLL for (int i = 0; i < MADE; i++) transform(square + 6 * i, 1);

#if PART < 2
    UNROLL for (int i = 0; i < 36; i++) points[i * share.points.batch] = square[i];
#else
    const ACC added = bias_of(&layer, bias, col);
    const long line = layer.across.output * layer.output.col;
    global T *to = output + start_of(&layer.output, image, col) + y * line + x * layer.output.col;
    UNROLL for (int i = 0; i < 4; i++, to += line) {
        if (y + i >= layer.down.output) return;
        HELD_RUN(T, 4) run;
        UNROLL for (int j = 0; j < 4; j++) run.at[j] = narrow(activate(GELU ? 2 : layer.activation & 1, square[6 * i + j] + added));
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
