// Joins two solved halves of a tridiagonal or a bidiagonal matrix (Cuppen, 1981; Gu and Eisenstat, 1995).
//
// In the halves' bases the block is diag(d) + z z', or for singular values diag(d) with its first
// row replaced by z. Its values are the roots of 1 + sum(z^2 / (d - x)), with d and x squared for
// singular values. A root is kept as its distance from the nearer pole, so that its distance from
// every pole is accurate. A team takes one root, or one pole. It is a work-item, or where roots are
// too few to fill the device, a work-group.

// `Pole` in deflation.rs. Whole numbers up to 2^24 are exact in any REAL.
typedef struct { REAL d, z, first, last, row, cosine, sine, p, q, count, rotation_count; } Pole;
typedef struct { REAL value, first, last, origin, offset, z; } Root;
typedef struct { Strides vectors; long total; int size, stage, is_singular, has_vectors; } Level;

// After so many steps by a model, bisection takes over. That needs about one for each bit, so it always ends.
enum { MODEL_STEPS = 24, MOST_STEPS = MODEL_STEPS + 16 * sizeof(REAL) };

INLINE REAL gap(REAL from, REAL to, bool is_singular) { return (to - from) * (is_singular ? to + from : 1); }

// Halfway by their bits, which for positive numbers far apart is near their geometric mean.
#if IS_DOUBLE
INLINE REAL between(REAL low, REAL high) { return as_double((as_ulong(low) + as_ulong(high)) / 2); }
#else
INLINE REAL between(REAL low, REAL high) { return as_float((as_uint(low) + as_uint(high)) / 2); }
#endif

#define MEMBER (TEAM == 1 ? 0 : (int)get_local_id(0))
#define EACH_OF(i, count) _Pragma("unroll 4") for (int i = MEMBER; i < (count); i += TEAM)

// Every member gets the sum of all members' values, or their product.
INLINE REAL_4 combine(local REAL_4 *table, REAL_4 own, const bool multiplies) {
#if TEAM > 1
    barrier(CLK_LOCAL_MEM_FENCE);
    table[MEMBER] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    own = table[0];
    _Pragma("unroll 8") for (int i = 1; i < TEAM; i++) own = multiplies ? own * table[i] : own + table[i];
#endif
    return own;
}

// Terms of the secular function, and their slopes times the square of the distance to a chosen pole.
typedef struct { REAL sum, weight; } Terms;

// Over `count` poles from `start`, which should be the farthest so that small terms come first.
INLINE Terms sum_terms(global const Pole *poles, int start, int step, int count, REAL origin, REAL offset, REAL distance, bool is_singular) {
    Terms terms = {0, 0};
    EACH_OF(i, count) {
        global const Pole *pole = poles + start + i * step;
        const REAL ratio = pole->z / (gap(origin, pole->d, is_singular) - offset), scaled = ratio * distance;
        terms.sum += ratio * pole->z;
        terms.weight += scaled * scaled;
    }
    return terms;
}

// Root j lies between poles j and j + 1, or beyond the last by at most the sum of z^2.
INLINE void find_root(global const Pole *poles, int count, int j, bool is_singular, global Root *root, local REAL_4 *table) {
    const bool is_last = j == count - 1;
    REAL width = 0;
    EACH_OF(i, is_last ? count : 0) width += 4 * poles[i].z * poles[i].z;
    width = combine(table, (REAL_4)(width), false).x;
    width = is_last ? width : gap(poles[j].d, poles[j + 1].d, is_singular);

    // The root is at `side` times t from pole `nearer`. Times `side`, the function rises with t.
    int nearer = j;
    REAL side = 1, low = 0, high = width / 2, t = high, before = 0;
    bool fixes_weight = false;
    for (int step = 0; step < MOST_STEPS; step++) {
        const REAL origin = poles[nearer].d, own = poles[nearer].z * poles[nearer].z, rest = width - t;
        const Terms left = sum_terms(poles, 0, 1, j + (side < 0), origin, side * t, side > 0 ? t : rest, is_singular);
        const Terms right = sum_terms(poles, count - 1, -1, count - 1 - nearer, origin, side * t, side > 0 ? rest : t, is_singular);
        const REAL_4 sums = combine(table, (REAL_4)(left.sum, left.weight, right.sum, right.weight), false);
        const Terms below = {sums.x, sums.y}, above = {sums.z, sums.w};
        const REAL others = side * (1 + below.sum + above.sum), f = others - own / t;
        if (fabs(f) <= 4 * ROUNDOFF * (1 + above.sum - below.sum + own / t)) break;
        if (step == 0 && f < 0 && !is_last) {
            nearer = j + 1;
            side = -1;
            continue;
        }
        low = f < 0 ? t : low;
        high = f < 0 ? high : t;

        // A model with two poles matches the value and the slope: c - near / t + far / (width - t).
        // The nearer pole's neighbours lend their slope to it, or if that is slow, to the far one (Li, 1994).
        fixes_weight ^= f * before > 0 && fabs(f) > fabs(before) / 10;
        before = f;
        const REAL lent = side > 0 ? below.weight : above.weight, borrowed = fixes_weight ? 0 : lent;
        const REAL near = own + borrowed, far = (side > 0 ? above.weight : below.weight) + (lent - borrowed) / t * rest / t * rest;
        const REAL level = others + borrowed / t, c = level - far / rest, b = level * width + near - far / rest * t;
        const REAL radical = hypot(b - 2 * near, 2 * sqrt(near) * sqrt(far));
        const REAL modelled = b >= 0 ? 2 * near / (b + radical) * width : (b - radical) / (2 * c);
        if (fabs(modelled - t) <= 2 * ROUNDOFF * t) break;
        const REAL next = step < MODEL_STEPS && low < modelled && modelled < high ? modelled : between(fmax(low, high * ROUNDOFF), high);
        if (next <= low || next >= high) break;
        t = next;
    }
    if (MEMBER > 0) return;
    root->origin = poles[nearer].d;
    root->offset = side * t;
}

// The z for which the roots as they were found are exact (Loewner). This makes the vectors orthogonal.
INLINE REAL exact_z(global const Pole *poles, global const Root *roots, int count, int i, bool is_singular, local REAL_4 *table) {
    const REAL d = poles[i].d;
    REAL_4 products = 1;
    EACH_OF(j, count) {
        const REAL factor = (gap(d, roots[j].origin, is_singular) + roots[j].offset) / (j == i ? 1 : gap(d, poles[j].d, is_singular));
        products.x *= j > i ? factor : 1;
        products.y *= j < i ? factor : 1;
        products.z *= j == i ? factor : 1;
    }
    products = combine(table, products, true);
    // Factors above 1 come first, so that no partial product underflows.
    return copysign(sqrt(fabs(products.x * products.z * products.y)), poles[i].z);
}

// Element i of a root's vector, at a scale whose squares stay in range.
INLINE REAL element(global const Pole *pole, REAL z, int i, REAL origin, REAL offset, bool is_singular, bool is_left) {
    const REAL ratio = z / (gap(origin, pole->d, is_singular) - offset);
    return !is_left ? ratio * fabs(offset) : i == 0 ? -1 : ratio * pole->d;
}

kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))
void merge(const Level level, global const Pole *all_poles, global Root *all_roots, global REAL *vectors) {
    local REAL_4 table[TEAM];
    const long start = (TEAM == 1 ? get_global_id(0) : get_group_id(0)) * EACH;
    for (long unit = start; unit < min(start + EACH, level.total); unit++) {
        const int j = unit % level.size;
        global const Pole *poles = all_poles + unit - j;
        global Root *roots = all_roots + unit - j;
        const int count = poles->count;
        const bool is_singular = level.is_singular, is_left = level.stage == LEFT_VECTORS, is_root = j < count;
#if STAGE == ROOTS
        if (is_root) find_root(poles, count, j, is_singular, roots + j, table);
#elif STAGE == WEIGHTS
        const REAL z = exact_z(poles, roots, is_root ? count : 0, j, is_singular, table);
        if (is_root && MEMBER == 0) roots[j].z = z;
#else
        const REAL origin = is_root ? roots[j].origin : 0, offset = is_root ? roots[j].offset : 0;
        // Its squares, and its products with the first and the last row.
        REAL_4 sums = 0;
        EACH_OF(i, is_root ? count : 0) {
            const REAL x = element(poles + i, roots[i].z, i, origin, offset, is_singular, is_left);
            sums += x * (REAL_4)(x, poles[i].first, poles[i].last, 0);
        }
        sums = combine(table, sums, false);
        const REAL inverse = is_root ? 1 / sqrt(sums.x) : 0;
        if (!is_left && MEMBER == 0) {
            roots[j].value = is_singular ? sqrt(origin * origin + offset) : origin + offset;
            roots[j].first = sums.y * inverse;
            roots[j].last = sums.z * inverse;
        }

        // Column j of the block that takes the halves' vectors to the whole's.
        global REAL *column = vectors + PLACE(level.vectors, 0, unit - j, j);
        EACH_OF(i, level.has_vectors ? level.size : 0) {
            const bool is_mixed = is_root && i < count;
            column[(long)poles[i].row * level.vectors.row] = is_mixed ? element(poles + i, roots[i].z, i, origin, offset, is_singular, is_left) * inverse : i == j;
        }
        if (TEAM > 1) barrier(CLK_GLOBAL_MEM_FENCE);
        const int rotations = level.has_vectors && MEMBER == 0 ? poles->rotation_count : 0;
        // The first rotation of a bidiagonal block joins its halves' null vectors, which are right ones.
        for (int i = rotations - 1; i >= (int)is_left; i--) {
            global REAL *p = column + (long)poles[i].p * level.vectors.row, *q = column + (long)poles[i].q * level.vectors.row;
            const REAL old = *p;
            *p = poles[i].cosine * old + poles[i].sine * *q;
            *q = poles[i].cosine * *q - poles[i].sine * old;
        }
#endif
    }
}
