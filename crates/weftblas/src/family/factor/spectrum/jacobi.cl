// Jacobi's method on a small matrix, which one work-group holds in local memory.
//
// A round rotates disjoint pairs of columns, and a sweep of rounds meets every pair once. A Hermitian
// matrix is rotated on both sides until it is diagonal. Any other is rotated on the right until its
// columns are orthogonal (Hestenes, 1958): they are then U times the singular values.

typedef struct {
    Strides a, values, left, right;
    // A has no more columns than rows. An output with no columns is not wanted.
    int rows, cols, left_cols, right_cols, conjugated, sorts, most_sweeps, unused;
} Problem;

// Beside a greatest element of about 1, what is smaller than this needs no rotation.
#if IS_DOUBLE
#define NEGLIGIBLE 0x1p-120
#else
#define NEGLIGIBLE 0x1p-40f
#endif

enum { PITCH = ORDER + 1, PAIRS = ORDER / 2 };

#define AT(matrix, i, j) (matrix)[(i) + (j) * PITCH]
#define EACH(index, count) for (int index = get_local_id(0); index < (count); index += THREADS)
#define MEET barrier(CLK_LOCAL_MEM_FENCE)

// Columns (p, q) become (cosine p - conj(sine) q, sine p + cosine q).
typedef struct { ACC sine; REAL cosine, shift; } Rotation;

INLINE REAL modulus(ACC z) { return IS_COMPLEX ? hypot(real_part(z), imaginary_part(z)) : fabs(real_part(z)); }

// The smaller rotation that takes ((p, off), (conj(off), q)) to the diagonal (p - shift, q + shift).
INLINE Rotation rotation(REAL p, REAL q, ACC off, REAL size) {
    const REAL half_gap = (q - p) / 2, divisor = half_gap + copysign(hypot(half_gap, size), half_gap);
    const REAL tangent = size / divisor, cosine = 1 / sqrt(1 + tangent * tangent);
    const Rotation made = {off * (cosine / divisor), cosine, tangent * size};
    return made;
}

INLINE void rotate(REAL cosine, ACC sine, ACC *p, ACC *q) {
    const ACC old = *p;
    *p = multiply_add(-conjugate(sine), *q, cosine * old);
    *q = multiply_add(sine, old, cosine * *q);
}

INLINE void rotate_row(Rotation by, local ACC *matrix, int i, int2 pair) {
    ACC p = AT(matrix, i, pair.x), q = AT(matrix, i, pair.y);
    rotate(by.cosine, by.sine, &p, &q);
    AT(matrix, i, pair.x) = p;
    AT(matrix, i, pair.y) = q;
}

// As in a round-robin tournament: the last column stays, and the others move round a circle.
INLINE int2 pair_of(int place, int round, int last) {
    const int ahead = round + place, behind = round - place;
    return (int2)(ahead < last ? ahead : ahead - last, place == 0 ? last : behind < 0 ? behind + last : behind);
}

INLINE REAL column_squares(local const ACC *matrix, int j, int rows) {
    REAL sum = 0;
    for (int i = 0; i < rows; i++) sum += squared(AT(matrix, i, j));
    return sum;
}

#if IS_HERMITIAN
INLINE void play_round(local ACC *a, local ACC *v, local Rotation *rotations, local int *is_unsettled, int round, int pairs, bool has_vectors) {
    const int last = 2 * pairs - 1;
    EACH(place, pairs) {
        const int2 pair = pair_of(place, round, last);
        const REAL p = real_part(AT(a, pair.x, pair.x)), q = real_part(AT(a, pair.y, pair.y));
        const ACC off = AT(a, pair.x, pair.y);
        const REAL size = modulus(off);
        Rotation made = {ZERO, 1, 0};
        if (size > fmax(ROUNDOFF * fmax(fabs(p), fabs(q)), NEGLIGIBLE)) {
            made = rotation(p, q, off, size);
            is_unsettled[place] = true;
        }
        rotations[place] = made;
    }
    MEET;
    EACH(block, PAIRS * pairs) {
        const int down = block % PAIRS, across = block / PAIRS;
        if (down >= pairs) continue;
        const int2 i = pair_of(down, round, last), j = pair_of(across, round, last);
        const Rotation left = rotations[down], right = rotations[across];
        if (has_vectors) {
            rotate_row(right, v, down, j);
            rotate_row(right, v, down + pairs, j);
        }
        if (down == across && !is_zero(right.sine)) {
            AT(a, j.x, j.x) -= from_real(right.shift);
            AT(a, j.y, j.y) += from_real(right.shift);
            AT(a, j.x, j.y) = AT(a, j.y, j.x) = ZERO;
        } else if (down > across) {
            // Each block is computed once and mirrored, so that the matrix stays exactly Hermitian.
            ACC xx = AT(a, i.x, j.x), xy = AT(a, i.x, j.y), yx = AT(a, i.y, j.x), yy = AT(a, i.y, j.y);
            rotate(right.cosine, right.sine, &xx, &xy);
            rotate(right.cosine, right.sine, &yx, &yy);
            rotate(left.cosine, conjugate(left.sine), &xx, &yx);
            rotate(left.cosine, conjugate(left.sine), &xy, &yy);
            AT(a, j.x, i.x) = conjugate(AT(a, i.x, j.x) = xx);
            AT(a, j.y, i.x) = conjugate(AT(a, i.x, j.y) = xy);
            AT(a, j.x, i.y) = conjugate(AT(a, i.y, j.x) = yx);
            AT(a, j.y, i.y) = conjugate(AT(a, i.y, j.y) = yy);
        }
    }
    MEET;
}
#else
// The inner products of a pair of columns, over the rows of one of its TEAM work-items.
typedef struct { ACC off; REAL p, q; } Products;

INLINE void play_round(local ACC *a, local ACC *v, local Products *parts, local int *is_unsettled, int round, int pairs, int rows, bool has_vectors) {
    const int last = 2 * pairs - 1;
    EACH(unit, pairs * TEAM) {
        const int2 pair = pair_of(unit / TEAM, round, last);
        Products sums = {ZERO, 0, 0};
        for (int i = unit % TEAM; i < rows; i += TEAM) {
            const ACC p = AT(a, i, pair.x), q = AT(a, i, pair.y);
            sums.off = multiply_add(conjugate(p), q, sums.off);
            sums.p += squared(p);
            sums.q += squared(q);
        }
        parts[unit] = sums;
    }
    MEET;
    EACH(unit, pairs * TEAM) {
        const int place = unit / TEAM, lane = unit % TEAM;
        Products sums = {ZERO, 0, 0};
        UNROLL for (int other = 0; other < TEAM; other++) {
            sums.off += parts[place * TEAM + other].off;
            sums.p += parts[place * TEAM + other].p;
            sums.q += parts[place * TEAM + other].q;
        }
        const REAL size = modulus(sums.off), noise = ROUNDOFF * sqrt(sums.p) * sqrt(sums.q);
        if (fmin(sums.p, sums.q) <= NEGLIGIBLE * NEGLIGIBLE || size <= 2 * noise) continue;
        // A product that rounding alone could have made does not call for another sweep.
        if (lane == 0 && size > (rows + 8) * noise) is_unsettled[place] = true;
        const Rotation made = rotation(sums.p, sums.q, sums.off, size);
        const int2 pair = pair_of(place, round, last);
        for (int i = lane; i < rows; i += TEAM) rotate_row(made, a, i, pair);
        for (int i = lane; i <= last && has_vectors; i += TEAM) rotate_row(made, v, i, pair);
    }
    MEET;
}

// Fills column `j`, which is zero, with a unit vector at right angles to the other `cols`. It starts
// from the axis that they use least, and of equals from its own.
INLINE void complete(local ACC *u, local ACC *sums, int j, int rows, int cols) {
    EACH(i, rows) {
        REAL used = 0;
        for (int k = 0; k < cols; k++) used += squared(AT(u, i, k));
        sums[i] = from_real(used);
    }
    MEET;
    int axis = j;
    for (int i = 0; i < rows; i++) axis = real_part(sums[i]) < real_part(sums[axis]) ? i : axis;
    EACH(i, rows) AT(u, i, j) = from_real(i == axis);
    MEET;
    for (int pass = 0; pass < 2; pass++) {
        EACH(k, cols) {
            ACC sum = ZERO;
            for (int i = 0; i < rows && k != j; i++) sum = multiply_add(conjugate(AT(u, i, k)), AT(u, i, j), sum);
            sums[k] = sum;
        }
        MEET;
        EACH(i, rows) {
            ACC rest = AT(u, i, j);
            for (int k = 0; k < cols; k++) rest = multiply_add(-sums[k], AT(u, i, k), rest);
            AT(u, i, j) = rest;
        }
        MEET;
    }
    const REAL norm = sqrt(column_squares(u, j, rows));
    MEET;
    EACH(i, rows) AT(u, i, j) /= norm;
    MEET;
}
#endif

// Eigenvectors go to `right`, and so does the conjugate of the SVD's V.
kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))
void jacobi(const Problem p, global const T *from, global REAL *values, global T *left, global T *right, global uint *status) {
    local ACC a[ORDER * PITCH], v[ORDER * PITCH];
    local REAL sizes[ORDER], lengths[ORDER];
    local int is_unsettled[PAIRS], places[ORDER];
#if IS_HERMITIAN
    local Rotation rotations[PAIRS];
#else
    local Products parts[PAIRS * TEAM];
    local ACC sums[ORDER];
#endif
    const long member = get_group_id(0);
    // An odd column out is paired with zeros.
    const int pairs = (p.cols + 1) / 2, held = min(p.rows + 1, ORDER);
    EACH(index, ORDER * held) {
        const int i = index % ORDER, j = index / ORDER;
        const bool is_mirrored = IS_HERMITIAN && i < j;
        ACC element = ZERO;
        if (i < p.rows && j < p.cols) element = from[is_mirrored ? PLACE(p.a, member, j, i) : PLACE(p.a, member, i, j)];
        AT(a, i, j) = IS_HERMITIAN && i == j ? from_real(real_part(element)) : conjugate_if(p.conjugated != is_mirrored, element);
        AT(v, i, j) = from_real(i == j);
    }
    MEET;
    EACH(j, p.cols) {
        REAL size = 0;
        for (int i = 0; i < p.rows; i++) size = fmax(size, pivot_size(AT(a, i, j) / 2));
        sizes[j] = size;
    }
    MEET;
    REAL greatest = 0;
    for (int j = 0; j < p.cols; j++) greatest = fmax(greatest, sizes[j]);
    const int exponent = exponent_of(greatest);
    const bool is_finite = greatest < INFINITY;
    EACH(index, ORDER * p.cols) {
        local ACC *element = &AT(a, index % ORDER, index / ORDER);
        *element = is_finite ? *element * power_of_two(-exponent) : ZERO;
    }

    bool is_settled = false;
    for (int sweep = 0; sweep < p.most_sweeps && !is_settled; sweep++) {
        MEET;
        EACH(place, pairs) is_unsettled[place] = false;
        for (int round = 0; round < 2 * pairs - 1; round++) {
#if IS_HERMITIAN
            play_round(a, v, rotations, is_unsettled, round, pairs, p.right_cols > 0);
#else
            play_round(a, v, parts, is_unsettled, round, pairs, p.rows, p.right_cols > 0);
#endif
        }
        is_settled = true;
        for (int place = 0; place < pairs; place++) is_settled &= !is_unsettled[place];
    }
    if (get_local_id(0) == 0) status[member] = !is_finite ? NOT_FINITE : !is_settled ? UNSETTLED : 0;

    // Hundreds of rounded rotations have changed the columns' lengths a little.
    EACH(j, p.cols) {
        lengths[j] = sqrt(column_squares(v, j, p.cols));
        sizes[j] = IS_HERMITIAN ? real_part(AT(a, j, j)) : sqrt(column_squares(a, j, p.rows));
    }
    MEET;
    EACH(j, p.rows) {
        int before = 0;
        for (int k = 0; k < p.cols && j < p.cols; k++) before += sizes[k] == sizes[j] ? k < j : (sizes[k] < sizes[j]) == IS_HERMITIAN;
        places[j] = p.sorts && j < p.cols ? before : j;
        if (j < p.cols) values[PLACE(p.values, member, places[j], 0)] = sizes[j] * power_of_two(exponent);
    }
    MEET;
    EACH(index, ORDER * p.right_cols) {
        const int i = index % ORDER, j = index / ORDER;
        if (i < p.cols) right[PLACE(p.right, member, i, places[j])] = conjugate_if(!IS_HERMITIAN, AT(v, i, j) / lengths[j]);
    }
#if !IS_HERMITIAN
    EACH(index, ORDER * p.left_cols) {
        const int i = index % ORDER, j = index / ORDER;
        AT(a, i, j) = j < p.cols && sizes[j] > 2 * NEGLIGIBLE ? AT(a, i, j) / sizes[j] : ZERO;
    }
    MEET;
    // A leaf's null vector comes first, and a full basis starts with the thin one.
    for (int turn = 0; turn < p.left_cols; turn++) {
        const int j = turn < p.cols ? p.cols - 1 - turn : turn;
        if (j >= p.cols || sizes[j] <= 2 * NEGLIGIBLE) complete(a, sums, j, p.rows, p.left_cols);
    }
    EACH(index, ORDER * p.left_cols) {
        const int i = index % ORDER, j = index / ORDER;
        if (i < p.rows) left[PLACE(p.left, member, i, places[j])] = AT(a, i, j);
    }
#endif
}
