// Adds up each split tile's pieces, in a fixed order, and writes the tile to C.

kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))
void gemm_finish(GEMM_ARGUMENTS, const uint2 sharers_and_groups) {
    typedef PASTE(ACC_, EMIT_RUN) Vector;
    local Vector shares[THREADS];
    const uint sharers = sharers_and_groups.x, groups_per_tile = sharers_and_groups.y;
    const uint id = get_local_id(0), group = get_group_id(0), runs_per_group = THREADS / sharers;
    const uint share = id / runs_per_group;
    const uint element = (group % groups_per_tile * runs_per_group + id % runs_per_group) * EMIT_RUN;
    const int row = element % g.tile_rows, col = element / g.tile_rows;

    Piece piece = FIND_PIECE(g.whole + group / groups_per_tile);
    if (!IS_QUADS) piece.alpha = from_real(1);
    const Target target = FIND_TARGET(row, col);
    const long split_stride = (long)g.rest * (g.tile_rows * g.tile_cols);

    Vector total = 0;
    if (row < piece.rows && col < piece.cols) {
        _Pragma("unroll 4") for (uint split = share; split < g.splits; split += sharers) {
            total += *(global const Vector *)(target.partial + split * split_stride);
        }
    }
    shares[id] = total;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (share == 0) {
        for (uint other = 1; other < sharers; other++) total += shares[id + other * runs_per_group];
        Sums sums;
        SPLIT(ACC, EMIT_RUN, sums, total);
        emit(&target, CHECKED, 0, 0, sums, fetch(&target, CHECKED, 0, 0));
    }
}
