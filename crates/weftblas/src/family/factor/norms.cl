// The norm of each column: the sum of its elements' sizes, or the greatest. A NaN counts as infinite.

kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))
void column_norms(const Strides at, const long4 rows_cols_sums, global const T *a, global REAL *norms) {
    local REAL parts[THREADS];
    const long member = get_group_id(0) / rows_cols_sums.y, col = get_group_id(0) % rows_cols_sums.y;
    const int id = get_local_id(0), sums = rows_cols_sums.z;
    REAL norm = 0;
    for (long row = id; row < rows_cols_sums.x; row += THREADS) {
        const REAL size = pivot_size(a[PLACE(at, member, row, col)]);
        norm = sums ? norm + size : fmax(norm, size);
    }
    parts[id] = norm;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id != 0) return;
    for (int other = 1; other < THREADS; other++) norm = sums ? norm + parts[other] : fmax(norm, parts[other]);
    norms[get_group_id(0)] = norm;
}
