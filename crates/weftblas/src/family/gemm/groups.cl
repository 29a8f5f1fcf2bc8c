// The pieces of products of different sizes. Their tiles are numbered group after group, and none is split.

#if FORM == RAGGED || FORM == UNEQUAL
// For each group and for the end, gemm_starts has left its first tile and its first line in scratch memory.
#define STARTS ((global const uint2 *)scratch)
#define PIECES(most) STARTS[groups.count].x
#define IS_SPARE(index) ((index) >= PIECES(0))

// The last group that starts at or before a tile, which is therefore not empty.
INLINE uint group_of(global const uint2 *starts, uint count, uint tile) {
    uint group = 0;
    for (uint left = count; left > 1; left -= left / 2) {
        if (starts[group + left / 2].x <= tile) group += left / 2;
    }
    return group;
}

// A tile of the group that has `rows` and `cols` of C from its `corner` on.
INLINE Piece place_in_group(const Gemm *g, uint tile, uint2 corner, uint rows, uint cols, uint batch, FINAL alpha, FINAL beta) {
    Piece piece;
    place_in_band(g, &piece, tile, (rows - 1) / g->tile_rows + 1, (cols - 1) / g->tile_cols + 1);
    piece.rows = min(g->tile_rows, rows - (uint)piece.row);
    piece.cols = min(g->tile_cols, cols - (uint)piece.col);
    piece.row += corner.x;
    piece.col += corner.y;
    piece.batch = batch;
    piece.first_k = piece.skew = 0;
    piece.depth = g->k;
    piece.partial = -1;
    piece.a = offset_of(&g->a, piece.row, 0, batch);
    piece.b = offset_of(&g->b, piece.col, 0, batch);
    piece.c = offset_of(&g->c, piece.row, piece.col, 0);
    piece.alpha = alpha;
    piece.beta = beta;
    return piece;
}
#endif

#if FORM == RAGGED
#define GROUP_ARGUMENTS , const Groups groups
#define FIND_PIECE(index) find_ragged_piece(&g, groups, STARTS, index, alpha, beta)

// The last group is the lines that no count covers. Its alpha is 0, so it may sum any one term.
INLINE Piece find_ragged_piece(const Gemm *g, const Groups groups, global const uint2 *starts, uint index, FINAL alpha, FINAL beta) {
    const uint group = group_of(starts, groups.count, index), first = starts[group].y, lines = starts[group + 1].y - first;
    const bool is_blank = group == groups.count - 1, by_rows = groups.share_rows;
    Piece piece = place_in_group(g, index - starts[group].x, (uint2)(by_rows ? first : 0, by_rows ? 0 : first), by_rows ? lines : g->m,
                                 by_rows ? g->n : lines, is_blank ? 0 : group, is_blank ? ZERO : alpha, beta);
    if (is_blank) piece.depth = 1;
    return piece;
}
#elif FORM == UNEQUAL
// A kernel cannot index its arguments, so each of the buffers has a name of two octal digits.
#define EIGHT_BUFFERS(each, high) each(high##0) each(high##1) each(high##2) each(high##3) each(high##4) each(high##5) each(high##6) each(high##7)
#define EACH_BUFFER(each) \
    EIGHT_BUFFERS(each, 00) EIGHT_BUFFERS(each, 01) EIGHT_BUFFERS(each, 02) EIGHT_BUFFERS(each, 03) \
    EIGHT_BUFFERS(each, 04) EIGHT_BUFFERS(each, 05) EIGHT_BUFFERS(each, 06) EIGHT_BUFFERS(each, 07)
#define DECLARE_BUFFER(number) , global uchar *buffer_##number
#define PASS_BUFFER(number) , buffer_##number
#define PICK_BUFFER(number) if (wanted == number) found = buffer_##number;

#define GROUP_ARGUMENTS , const Groups groups EACH_BUFFER(DECLARE_BUFFER)
#define FIND_PIECE(index) \
    find_unequal_piece(&g, groups, STARTS, (global const Unequal *)members, index, alpha, beta, &a, &b, &c EACH_BUFFER(PASS_BUFFER))

INLINE global uchar *pick_buffer(uint wanted EACH_BUFFER(DECLARE_BUFFER)) {
    global uchar *found = buffer_000;
    EACH_BUFFER(PICK_BUFFER)
    return found;
}

INLINE Piece find_unequal_piece(Gemm *g, const Groups groups, global const uint2 *starts, global const Unequal *list, uint index, FINAL alpha,
                                FINAL beta, global const T **a, global const T **b, global OUT **c EACH_BUFFER(DECLARE_BUFFER)) {
    const uint group = group_of(starts, groups.count, index);
    global const Unequal *own = list + group;
    g->a = own->a, g->b = own->b, g->c = own->c, g->k = own->k;
    *a = (global const T *)pick_buffer(own->buffers[0] EACH_BUFFER(PASS_BUFFER));
    *b = (global const T *)pick_buffer(own->buffers[1] EACH_BUFFER(PASS_BUFFER));
    *c = (global OUT *)pick_buffer(own->buffers[2] EACH_BUFFER(PASS_BUFFER));
    return place_in_group(g, index - starts[group].x, (uint2)(0), own->m, own->n, 0, alpha, beta);
}
#endif

