// Passes over a matrix's elements, which lie between the steps of factoring and solving.

// A line runs along the output's shorter stride; the plan transposes both matrices to make it a column.
typedef struct { Strides from, to, side, other; } Places;
typedef struct { long rows, cols, stretches, transposed, conjugated; } Pass;

// A work-group takes one stretch of STRETCH elements of a line, or several short lines whole.
#define FOR_EACH_ELEMENT(p, member, i, j) \
    const long lines_each = max(STRETCH / p.rows, 1L), bundles = (p.cols + lines_each - 1) / lines_each; \
    const long group = get_group_id(0), member = group / p.stretches / bundles; \
    const long left = group / p.stretches % bundles * lines_each, top = group % p.stretches * STRETCH; \
    const int height = min((long)STRETCH, p.rows - top), lines = min(lines_each, p.cols - left); \
    const int down = THREADS == 1 ? 1 : min(height, THREADS), across = THREADS / down, own = get_local_id(0) / down; \
    for (long j = left + own; j < left + lines && own < across; j += across) \
        for (long i = top + get_local_id(0) % down; i < top + height; i += down)

#define PASS_KERNEL kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void

#if PASS == WRITE_REFLECTORS
// Writes reflectors out with their ones and zeros, and 1 / tau on the diagonal of `other`. One whose
// tau is 0 is the identity, which a vector of zeros gives with any scale.
PASS_KERNEL elements(const Places at, const Pass p, global const T *from, global T *to, global const T *tau, global T *other) {
    FOR_EACH_ELEMENT(p, member, i, j) {
        const long row = p.transposed ? j : i, col = p.transposed ? i : j;
        const ACC own_tau = tau[PLACE(at.side, member, col, 0)];
        to[PLACE(at.to, member, i, j)] = is_zero(own_tau) || row < col ? ZERO : row == col ? ONE : from[PLACE(at.from, member, i, j)];
        if (row == col) other[PLACE(at.other, member, row, col)] = is_zero(own_tau) ? ONE : divide(ONE, prepare(own_tau));
    }
}
#else
#if IS_COMPLEX
typedef float2 Single;
#define to_single convert_float2
#define to_double convert_double2
#else
typedef float Single;
#define to_single convert_float
#define to_double convert_double
#endif

#if PASS == NARROW
// to = from, times a factor for each column, in single precision.
PASS_KERNEL elements(const Places at, const Pass p, global const T *from, global Single *to, global const REAL *factors) {
    FOR_EACH_ELEMENT(p, member, i, j) {
        const T element = conjugate_if(p.conjugated, from[PLACE(at.from, member, i, j)]);
        to[PLACE(at.to, member, i, j)] = to_single(element * factors[PLACE(at.side, member, p.transposed ? i : j, 0)]);
    }
}
#else
// to += from, times a factor for each column, in double precision.
PASS_KERNEL elements(const Places at, const Pass p, global const Single *from, global T *to, global const REAL *factors) {
    FOR_EACH_ELEMENT(p, member, i, j) {
        to[PLACE(at.to, member, i, j)] += to_double(from[PLACE(at.from, member, i, j)]) * factors[PLACE(at.side, member, p.transposed ? i : j, 0)];
    }
}
#endif
#endif
