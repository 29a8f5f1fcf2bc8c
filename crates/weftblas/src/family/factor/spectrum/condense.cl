// One reflector of the reduction to a tridiagonal or a bidiagonal matrix, in two launches.
//
// The square M stands for M - P Q*, where the panels P and Q gain columns until GEMM takes them in.
// A step reflects x, which is column `col` of its own side's matrix from `row` down. The other side's
// matrix is M*, with P and Q exchanged, and its column `row` is the next x. So one pair of kernels
// serves both sides of a bidiagonal reduction, and a Hermitian matrix is its own other side.
//
// A member's arrays are columns of one buffer, with zeros up to a whole vector. A matrix's panel
// follows it. x is zero down to `row`, where its element is kept aside as `alpha`.

typedef struct {
    long own, other, other_panel, tau, x, y, squares, shares, scalars, pitch, member_stride;
    int order, col, row, next_row, filled, square_count, share_count, is_hermitian;
} Step;

enum { PER_VECTOR = LANES / PARTS, ALPHA = 0, INVERSE, TAU };

typedef union { Lanes all; ACC at[PER_VECTOR]; } Split;

#define VECTORS(start) ((global Lanes *)(work + (start)))

#if PASS == MULTIPLY
// y = (M, P)* v, where v = (1, x inverse). TEAM work-items sum each of a work-group's COLUMNS.
kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))
void condense(const Step s, global T *work, global REAL *band) {
    local ACC parts[COLUMNS][TEAM + 1];
    local REAL squares[TEAM], shares[COLUMNS];
    const int id = get_local_id(0), lane = id % TEAM, group = get_group_id(0) % s.share_count;
    const long member = get_group_id(0) / s.share_count;
    const int first = s.col + 1 + group * COLUMNS, count = min(COLUMNS, s.order + s.filled - first);
    work += member * s.member_stride;

    for (int k = id / TEAM; k < count; k += THREADS / TEAM) {
        global const Lanes *column = VECTORS(s.own + (first + k) * s.pitch), *x = VECTORS(s.x);
        Split straight = {(Lanes)(0)}, crossed = {(Lanes)(0)};
        _Pragma("unroll 4") for (int i = s.row / PER_VECTOR + lane; i * PER_VECTOR < s.order; i += TEAM) {
            straight.all += column[i] * x[i];
#if IS_COMPLEX
            crossed.all += column[i] * exchange_parts(x[i]);
#endif
        }
        ACC sum = ZERO;
        UNROLL for (int e = 0; e < PER_VECTOR; e++) {
#if IS_COMPLEX
            sum += (ACC)(straight.at[e].x + straight.at[e].y, crossed.at[e].x - crossed.at[e].y);
#else
            sum += straight.at[e];
#endif
        }
        parts[k][lane] = sum;
    }
    if (id < TEAM) {
        REAL sum = 0;
        for (int i = id; i < s.square_count; i += TEAM) sum += real_part(work[s.squares + i]);
        squares[id] = sum;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    if (id < COLUMNS) {
        REAL total = 0;
        for (int i = 0; i < TEAM; i++) total += squares[i];
        const Reflector h = reflector(work[s.scalars + ALPHA], total);
        for (int k = id; k < count; k += THREADS) {
            const int j = first + k;
            ACC sum = ZERO;
            for (int i = 0; i < TEAM; i++) sum += parts[k][i];
            const ACC y = multiply_add(h.inverse, sum, conjugate(work[s.own + j * s.pitch + s.row]));
            const ACC v = j == s.row ? ONE : j < s.order ? scale(h.inverse, work[s.x + j]) : ZERO;
            work[s.y + j] = y;
            shares[k] = real_part(scale(conjugate(v), y));
        }
        if (group == 0 && id == 0) {
            work[s.scalars + INVERSE] = h.inverse;
            work[s.scalars + TAU] = work[s.tau + s.col] = h.tau;
            band[member * 2 * s.order + s.col + s.row] = h.beta;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    // Its share of v* M v.
    if (id == 0) {
        REAL sum = 0;
        for (int k = 0; k < count; k++) sum += shares[k];
        work[s.shares + group] = from_real(sum);
    }
}
#else
// The matrix was scaled to about 1. Anything smaller than this is dropped, so that no square underflows.
#if IS_DOUBLE
#define LEAST 0x1p-480
#else
#define LEAST 0x1p-50f
#endif

INLINE REAL unless_tiny(REAL x) { return fabs(x) < LEAST ? 0 : x; }

// Appends v and w = tau M* v to the panels, and finds the next x. A work-item takes EACH vectors of rows.
// Before the first reflector, with a `col` of -1 and a tau of 0, that is all it does.
kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))
void condense(const Step s, global T *work, global REAL *band) {
    // P* v, and the conjugate of P's row.
    local ACC products[DEPTH], line[DEPTH];
    local REAL shares[THREADS], squares[THREADS];
    const int id = get_local_id(0), group = get_group_id(0) % s.square_count;
    const long member = get_group_id(0) / s.square_count, own_panel = s.own + s.order * s.pitch;
    work += member * s.member_stride;
    for (int k = id; k < s.filled; k += THREADS) {
        products[k] = work[s.y + s.order + k];
        line[k] = conjugate(work[own_panel + k * s.pitch + s.row]);
    }
    REAL share = 0;
    for (int i = id; i < s.share_count && s.is_hermitian; i += THREADS) share += real_part(work[s.shares + i]);
    shares[id] = share;
    barrier(CLK_LOCAL_MEM_FENCE);

    const ACC tau = work[s.scalars + TAU], inverse = work[s.scalars + INVERSE];
    // A Hermitian matrix loses v w* + w v*, where w has gained `shift` v. Its Q is P with each pair exchanged.
    REAL shift = 0;
    ACC first_w = ZERO;
    if (s.is_hermitian) {
        first_w = work[s.y + s.row];
        for (int i = 0; i < THREADS; i++) shift += shares[i];
        for (int k = 0; k < s.filled; k++) {
            shift -= real_part(scale(conjugate(products[k ^ 1]), products[k]));
            first_w = multiply_add(-conjugate(line[k ^ 1]), products[k], first_w);
        }
        shift *= -squared(tau) / 2;
        first_w = multiply_add(tau, first_w, from_real(shift));
    }

    REAL sum = 0;
    const int start = s.row / PER_VECTOR + (group * THREADS + id) * EACH;
    for (int vector = start; vector < start + EACH && vector * PER_VECTOR < s.order; vector++) {
        Split y = {VECTORS(s.y)[vector]}, next = {VECTORS(s.other + s.row * s.pitch)[vector]};
        _Pragma("unroll 8") for (int k = 0; k < s.filled; k++) {
            const Lanes q = VECTORS(s.other_panel + k * s.pitch)[vector];
            y.all -= scale_lanes(products[k], q);
            next.all -= scale_lanes(line[k], q);
        }
        UNROLL for (int e = 0; e < PER_VECTOR; e++) {
            const int i = vector * PER_VECTOR + e;
            if (i >= s.order) continue;
            const ACC v = i == s.row ? ONE : scale(inverse, work[s.x + i]);
            const ACC w = i > s.col ? multiply_add(tau, y.at[e], shift * v) : ZERO;
            const long slot = s.filled * s.pitch + i;
            work[own_panel + slot] = v;
            work[s.other_panel + slot] = w;
            if (s.is_hermitian) {
                work[own_panel + slot + s.pitch] = w;
                work[s.other_panel + slot + s.pitch] = v;
            }
            if (s.col >= 0 && i > s.row) work[s.own + s.col * s.pitch + i] = v;

            const ACC x = multiply_add(-conjugate(first_w), v, next.at[e] - w);
#if IS_COMPLEX
            const ACC kept = (ACC)(i == s.next_row ? x.x : unless_tiny(x.x), unless_tiny(x.y));
#else
            const ACC kept = i == s.next_row ? x : unless_tiny(x);
#endif
            if (s.is_hermitian && i == s.row) band[(member * s.order + i) * 2] = real_part(x);
            if (i == s.next_row) work[s.scalars + ALPHA] = kept;
            work[s.x + i] = i > s.next_row ? kept : ZERO;
            sum += i > s.next_row ? squared(kept) : 0;
        }
    }
    squares[id] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);

    if (id == 0) {
        for (int i = 1; i < THREADS; i++) sum += squares[i];
        work[s.squares + group] = from_real(sum);
    }
}
#endif
