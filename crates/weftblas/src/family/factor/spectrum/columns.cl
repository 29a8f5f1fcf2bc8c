// Copies chosen columns of a matrix, each times a real factor. Beyond the source lies an identity.

typedef struct { Strides from, to; } Places;
typedef struct { long rows, cols, from_rows, from_cols, conjugated; } Copy;
// Whole numbers up to 2^24 are exact in any REAL.
typedef struct { REAL column, factor; } Choice;

kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))
void choose_columns(const Places at, const Copy p, global const REAL *from, global T *to, global const Choice *choices) {
    const long down = (p.rows + SQUARE - 1) / SQUARE, across = (p.cols + SQUARE - 1) / SQUARE, group = get_group_id(0);
    const long top = group % down * SQUARE, left = group / down % across * SQUARE, member = group / down / across;
    for (int index = get_local_id(0); index < SQUARE * SQUARE; index += THREADS) {
        const long i = top + index % SQUARE, j = left + index / SQUARE;
        if (i >= p.rows || j >= p.cols) continue;
        ACC element = from_real(i == j);
        if (i < p.from_rows && j < p.from_cols) {
            const Choice choice = choices[member * p.from_cols + j];
            const long place = PLACE(at.from, member, i, choice.column);
            element = choice.factor * (FROM_REALS ? from_real(from[place]) : conjugate_if(p.conjugated, ((global const T *)from)[place]));
        }
        to[PLACE(at.to, member, i, j)] = element;
    }
}
