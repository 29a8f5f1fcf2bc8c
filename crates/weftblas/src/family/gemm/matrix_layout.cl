// How one operand's tile lies in local memory, and how a lane reads it. This text is compiled once for
// A and once for B, with OP(name) giving each its own names.
//
// A tile is lines of contiguous elements, in the orientation that the instruction reads. Within each 128
// bytes, chunks are permuted by the number of their line, so that a warp meets no bank twice.

enum {
    OP(LOCAL_K_MAJOR) = LOCAL_K_MAJOR(OP(IS_B), OP(K_MAJOR)),
    // Whether its lines in global memory run the other way.
    OP(TURNS) = OP(LOCAL_K_MAJOR) != OP(K_MAJOR),
    OP(LINE_BYTES) = (OP(LOCAL_K_MAJOR) ? BK : OP(SIDE)) * T_BYTES,
    OP(TILE_BYTES) = OP(SIDE) * BK * T_BYTES,
    OP(SWIZZLED) = MIN(OP(LINE_BYTES) / 16, 8),
};

// The byte of a tile that holds an element.
INLINE uint OP(place)(uint row, uint depth) {
    const uint line = OP(LOCAL_K_MAJOR) ? row : depth, byte = (OP(LOCAL_K_MAJOR) ? depth : row) * T_BYTES;
    // Lanes mostly meet eight lines in a row. Those that turn a tile meet every CHUNK-th, which must differ too.
    const uint far = OP(TURNS) || INTERLEAVES_ROWS(OP(IS_B)) ? line / 8 % CHUNK : 0;
    const uint mixed = line ^ (far % 2 * (CHUNK / 2) + far / 2), together = 8 / OP(SWIZZLED);
    return (line / together * together + mixed % together) * OP(LINE_BYTES) + (byte ^ mixed / together % OP(SWIZZLED) * 16);
}

// The place of (row, depth) plus a constant whose bits are all others. Most of it is then an address's offset.
INLINE uint OP(place_from)(uint row, uint depth, const uint more_rows, const uint more_depth) {
    const uint offset = OP(place)(more_rows, more_depth);
    return (OP(place)(row, depth) ^ offset % 128) + offset / 128 * 128;
}

// Reads a lane's fragments for one slice of `rows` rows.
INLINE void OP(read_lane)(Fragment *fragments, local const uchar *tile, uint lane, uint first_row, const int rows, const int slice) {
#define AT_LANE(other, row, depth) \
    OP(place_from)(first_row + first_element(other, OP(IS_B), OP(LOCAL_K_MAJOR)).x, \
                   first_element(other, OP(IS_B), OP(LOCAL_K_MAJOR)).y, row, slice * SLICE_DEPTH + (depth))
#define AT_OWN(row, depth) AT_LANE(lane, row, depth)
    READ_FRAGMENTS(fragments, rows, OP(IS_B), OP(LOCAL_K_MAJOR), tile, AT_OWN)
}

// Reads what this lane needs of its warp's rows, for one slice.
INLINE void OP(read)(Read *blocks, local const uchar *tile, uint first_row, const int slice) {
    const uint lane = get_local_id(0) % WARP;
#if MODELLED
    // It reads again what the other lanes read. Passing that on would need barriers, which would hide races.
    UNROLL for (uint own = 0; own < OP(SHARE); own += OP(BLOCK)) {
        Fragment fragments[FRAGMENTS(MAX(OP(BLOCK), READ_ROWS))];
        const uint skipped = own % READ_ROWS;
        uint last_row = OP(BLOCK), last_holder = WARP;
        UNROLL for (uint i = 0; i < BLOCK_SUMS; i++, blocks++) {
            const uint row = OP(IS_B) ? sum_place(lane, i).y : sum_place(lane, i).x;
            if (row == last_row) *blocks = blocks[-1];
            UNROLL for (uint depth = 0; depth < SLICE_DEPTH && row != last_row; depth++) {
                const uint other = holder(lane, OP(IS_B), row, depth);
                if (other != last_holder) OP(read_lane)(fragments, tile, other, first_row + own - skipped, MAX(OP(BLOCK), READ_ROWS), slice);
                last_holder = other;
                blocks->at[depth] = widen(held(fragments + FRAGMENTS(skipped), OP(IS_B), row, depth));
            }
            last_row = row;
        }
    }
#else
    OP(read_lane)(blocks, tile, lane, first_row, OP(SHARE), slice);
#endif
}

