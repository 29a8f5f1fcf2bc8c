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

// Four sums side by side, since each addition waits for the one before.
#define SUM_OF(type, name) INLINE type name(local const type *terms, const int count) { \
    type sums[4] = {0, 0, 0, 0}; \
    UNROLL for (int i = 0; i < count; i++) sums[i % 4] += terms[i]; \
    return (sums[0] + sums[1]) + (sums[2] + sums[3]); \
}
SUM_OF(REAL, sum_of_reals)
SUM_OF(ACC, sum_of)

// Loads AHEAD vectors that are `step` apart, or zeros for those past `count`. Loops call it at the end
// of a turn, where NVIDIA's compiler cannot save registers by waiting for each.
INLINE void fetch(Lanes *values, global const Lanes *from, long step, int count) {
    UNROLL for (int n = 0; n < AHEAD; n++, from += step) {
        values[n] = 0;
        if (n < count) values[n] = *from;
    }
}

// Both kernels are short and wait mostly for memory, so each loads what it can before its first barrier.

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

    REAL square = 0;
    if (id < TEAM) {
        _Pragma("unroll 4") for (int i = id; i < s.square_count; i += TEAM) square += real_part(work[s.squares + i]);
    }
    // For each of the columns that it finishes, the element in x's first row, and x's in that column's.
    enum { FINISHED = (COLUMNS + THREADS - 1) / THREADS };
    ACC tops[FINISHED], beside[FINISHED];
    UNROLL for (int i = 0; i < FINISHED; i++) {
        const int k = id + i * THREADS, j = first + k;
        tops[i] = k < count ? work[s.own + j * s.pitch + s.row] : ZERO;
        beside[i] = k < count && j < s.order ? work[s.x + j] : ZERO;
    }
    const ACC alpha = work[s.scalars + ALPHA];

    for (int k = id / TEAM; k < count; k += THREADS / TEAM) {
        global const Lanes *column = VECTORS(s.own + (first + k) * s.pitch), *x = VECTORS(s.x);
        Split straight = {(Lanes)(0)}, crossed = {(Lanes)(0)};
        Lanes values[AHEAD], factors[AHEAD];
        int i = s.row / PER_VECTOR + lane, left = ((s.order + PER_VECTOR - 1) / PER_VECTOR - i + TEAM - 1) / TEAM;
#define FETCH fetch(values, column + i, TEAM, left), fetch(factors, x + i, TEAM, left)
        _Pragma("unroll 1") for (FETCH; left > 0; i += AHEAD * TEAM, left -= AHEAD, FETCH) {
            UNROLL for (int n = 0; n < AHEAD; n++) {
                straight.all += values[n] * factors[n];
#if IS_COMPLEX
                crossed.all += values[n] * exchange_parts(factors[n]);
#endif
            }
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
    if (id < TEAM) squares[id] = square;
    barrier(CLK_LOCAL_MEM_FENCE);

    if (id < COLUMNS) {
        const Reflector h = reflector(alpha, sum_of_reals(squares, TEAM));
        UNROLL for (int i = 0; i < FINISHED; i++) {
            const int k = id + i * THREADS, j = first + k;
            shares[k] = 0;
            if (k >= count) continue;
            const ACC y = multiply_add(h.inverse, sum_of(parts[k], TEAM), conjugate(tops[i]));
            work[s.y + j] = y;
            shares[k] = real_part(scale(conjugate(j == s.row ? ONE : scale(h.inverse, beside[i])), y));
        }
        if (group == 0 && id == 0) {
            work[s.scalars + INVERSE] = h.inverse;
            work[s.scalars + TAU] = work[s.tau + s.col] = h.tau;
            band[member * 2 * s.order + s.col + s.row] = h.beta;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    // Its share of v* M v.
    if (id == 0) work[s.shares + group] = from_real(sum_of_reals(shares, COLUMNS));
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
    local ACC corrections[THREADS];
    local REAL shares[THREADS], squares[THREADS];
    const int id = get_local_id(0), group = get_group_id(0) % s.square_count;
    const long member = get_group_id(0) / s.square_count, own_panel = s.own + s.order * s.pitch;
    work += member * s.member_stride;
    const ACC tau = work[s.scalars + TAU], inverse = work[s.scalars + INVERSE], first_y = work[s.y + s.row];

    // A Hermitian matrix loses v w* + w v*, where w has gained `shift` v. Its Q is P with each pair exchanged.
    REAL share = 0;
    ACC correction = ZERO;
    for (int k = id; k < s.filled; k += THREADS) {
        const ACC product = work[s.y + s.order + k], element = work[own_panel + k * s.pitch + s.row];
        const ACC paired = s.is_hermitian ? work[s.y + s.order + (k ^ 1)] : ZERO;
        products[k] = product;
        line[k] = conjugate(element);
        share -= real_part(scale(conjugate(paired), product));
        correction = multiply_add(element, paired, correction);
    }
    _Pragma("unroll 8") for (int i = id; i < (s.is_hermitian ? s.share_count : 0); i += THREADS) share += real_part(work[s.shares + i]);
    shares[id] = share;
    corrections[id] = correction;
    barrier(CLK_LOCAL_MEM_FENCE);

    REAL shift = 0;
    ACC first_w = ZERO;
    if (s.is_hermitian) {
        shift = sum_of_reals(shares, THREADS) * -squared(tau) / 2;
        first_w = multiply_add(tau, first_y - sum_of(corrections, THREADS), from_real(shift));
    }

    REAL sum = 0;
    const int start = s.row / PER_VECTOR + (group * THREADS + id) * EACH;
    for (int vector = start; vector < start + EACH && vector * PER_VECTOR < s.order; vector++) {
        Split y = {VECTORS(s.y)[vector]}, next = {VECTORS(s.other + s.row * s.pitch)[vector]};
        const Split old = {VECTORS(s.x)[vector]};
        Lanes q[AHEAD];
        int k = 0;
#define FETCH fetch(q, VECTORS(s.other_panel + k * s.pitch) + vector, s.pitch / PER_VECTOR, s.filled - k)
        _Pragma("unroll 1") for (FETCH; k < s.filled; k += AHEAD, FETCH) {
            UNROLL for (int n = 0; n < AHEAD; n++) {
                y.all -= scale_lanes(k + n < s.filled ? products[k + n] : ZERO, q[n]);
                next.all -= scale_lanes(k + n < s.filled ? line[k + n] : ZERO, q[n]);
            }
        }
        UNROLL for (int e = 0; e < PER_VECTOR; e++) {
            const int i = vector * PER_VECTOR + e;
            if (i >= s.order) continue;
            const ACC v = i == s.row ? ONE : scale(inverse, old.at[e]);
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

    if (id == 0) work[s.squares + group] = from_real(sum_of_reals(squares, THREADS));
}
#endif
