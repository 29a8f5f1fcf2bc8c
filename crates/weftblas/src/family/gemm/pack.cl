// Copies a strided matrix into aligned columns, padding each with zeros to a whole vector.

typedef struct { Strides from, to; } Copy;

kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))
void gemm_pack(const Copy copy, const long2 extents, const uint2 tiles,
               global const T *restrict source, global T *restrict packed) {
    local T tile[SIDE][SIDE + (IS_HALF ? 2 : 1)];
    const uint id = get_local_id(0), group = get_group_id(0);
    const long first_row = (long)(group % tiles.x) * SIDE, first_col = (long)(group / tiles.x % tiles.y) * SIDE;
    const long member = group / tiles.x / tiles.y;
    const int rows = min((long)SIDE, extents.x - first_row), cols = min((long)SIDE, extents.y - first_col);
    source += copy.from.offset + first_row * copy.from.row + first_col * copy.from.col + member * copy.from.batch;
    packed += copy.to.offset + first_row + first_col * copy.to.col + member * copy.to.batch;

    _Pragma("unroll 16") for (uint first = 0; first < SIDE * SIDE; first += THREADS) {
        const int along = (first + id) % SIDE, across = (first + id) / SIDE;
        const int row = TURNED ? across : along, col = TURNED ? along : across;
        tile[col][row] = row < rows && col < cols ? source[row * copy.from.row + col * copy.from.col] : (T)(0);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint index = id * STORE_RUN; index < SIDE * SIDE; index += THREADS * STORE_RUN) {
        const int row = index % SIDE, col = index / SIDE;
        if (row < rows && col < cols) {
            RUN(T, STORE_RUN) run;
            UNROLL for (int i = 0; i < STORE_RUN; i++) run.at[i] = tile[col][row + i];
            *(global PASTE(T_, STORE_RUN) *)(packed + row + col * copy.to.col) = run.all;
        }
    }
}
