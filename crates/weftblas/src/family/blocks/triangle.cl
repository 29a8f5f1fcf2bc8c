// Solves or multiplies with a lower triangle of at most ORDER rows, for COLUMNS columns a work-group.

typedef struct { Strides a, sides, x; } System;

// The place of item `index` in a block of `rows` rows, going along the shorter stride first.
INLINE int2 place_of(const Strides *strides, uint index, const uint rows, const uint cols) {
    return abs(strides->row) <= abs(strides->col) ? (int2)(index % rows, index / rows) : (int2)(index / cols, index % cols);
}

typedef ACC TriangleColumn[ORDER + 4], SideRow[COLUMNS + 1];

#if SOLVES
typedef ACC SIDE;
#define read_side(element) (element)

// Rows that a work-item solves at a time, in registers.
#define STRIP 8

// Forward substitution. It divides by each pivot and inverts no block, which keeps it backward stable.
// A round takes the strip that was solved last out of all later ones, and solves the first of those.
INLINE void substitute(local const TriangleColumn *triangle, local const Pivot *pivots, local SideRow *unknowns, int order, bool unit) {
    _Pragma("unroll 1") for (int solved = 0; solved < order; solved += STRIP) {
        _Pragma("unroll 1") for (uint index = get_local_id(0); index < (order - solved + STRIP - 1) / STRIP * COLUMNS; index += THREADS) {
            const int col = index % COLUMNS, top = solved + index / COLUMNS * STRIP;
            ACC strip[STRIP];
            UNROLL for (int i = 0; i < STRIP; i++) strip[i] = unknowns[top + i][col];
            if (solved > 0) {
                UNROLL for (int back = STRIP; back > 0; back--) {
                    const ACC known = -unknowns[solved - back][col];
                    UNROLL for (int i = 0; i < STRIP; i++) strip[i] = multiply_add(triangle[solved - back][top + i], known, strip[i]);
                }
            }
            if (top == solved) {
                UNROLL for (int k = 0; k < STRIP; k++) {
                    if (!unit) strip[k] = divide(strip[k], pivots[top + k]);
                    UNROLL for (int i = k + 1; i < STRIP; i++) strip[i] = multiply_add(triangle[top + k][top + i], -strip[k], strip[i]);
                }
            }
            UNROLL for (int i = 0; i < STRIP; i++) unknowns[top + i][col] = strip[i];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
#else
typedef T SIDE;
#define read_side(element) widen(element)
#endif

kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))
void triangle_block(const System at, const long2 cols_and_groups, const int4 kinds, const ACC alpha,
                 global const T *a, global const SIDE *sides, global T *x) {
    local TriangleColumn triangle[ORDER] __attribute__((aligned(16)));
    local SideRow rows[ORDER];
    const int order = kinds.x, unit = kinds.y, conjugate = kinds.z;
    const uint id = get_local_id(0), groups = cols_and_groups.y;
    const long member = get_group_id(0) / groups, first_col = (long)(get_group_id(0) % groups) * COLUMNS;
    const int cols = min((long)COLUMNS, cols_and_groups.x - first_col);
    a += at.a.offset + member * at.a.batch;
    sides += at.sides.offset + first_col * at.sides.col + member * at.sides.batch;
    x += at.x.offset + first_col * at.x.col + member * at.x.batch;

    // All of a work-item's loads are in flight before it stores any, as far as BATCH allows.
    enum { BATCH = MIN(MAX(ORDER * ORDER / THREADS, 1), 16), SIDES = MIN(MAX(ORDER * COLUMNS / THREADS, 1), 8) };
#define IN_BATCHES(size, count, strides, cols, read, write) \
    _Pragma("unroll 1") for (uint first = id; first < (count); first += (size) * THREADS) { \
        ACC values[size]; \
        UNROLL for (int i = 0; i < (size); i++) { \
            const int2 place = place_of(&strides, first + i * THREADS, ORDER, cols); \
            values[i] = read; \
        } \
        UNROLL for (int i = 0; i < (size); i++) { \
            const int2 place = place_of(&strides, first + i * THREADS, ORDER, cols); \
            write; \
        } \
    }
    // The triangle lies column by column, and is the identity past its order.
    IN_BATCHES(BATCH, ORDER * ORDER, at.a, ORDER,
        place.x < order && place.y + unit <= place.x ? widen(a[place.x * at.a.row + place.y * at.a.col]) : from_real(place.x == place.y),
        triangle[place.y][place.x] = conjugate_if(conjugate, values[i]))
    IN_BATCHES(SIDES, ORDER * COLUMNS, at.sides, COLUMNS,
        place.x < order && place.y < cols ? read_side(sides[place.x * at.sides.row + place.y * at.sides.col]) : ZERO,
        rows[place.x][place.y] = scale(alpha, values[i]))
#if SOLVES
    local Pivot pivots[ORDER];
    for (int i = id; i < ORDER && !unit; i += THREADS) {
        pivots[i] = prepare(i < order ? conjugate_if(conjugate, widen(a[i * (at.a.row + at.a.col)])) : from_real(1));
    }
#endif
    // x may be `sides`.
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

#if SOLVES
    substitute(triangle, pivots, rows, order, unit);
#endif

    for (uint index = id; index < ORDER * COLUMNS; index += THREADS) {
        const int2 place = place_of(&at.x, index, ORDER, COLUMNS);
        if (place.x >= order || place.y >= cols) continue;
        ACC value = rows[place.x][place.y];
#if !SOLVES
        if (!unit) value = multiply_add(triangle[place.x][place.x], value, ZERO);
        _Pragma("unroll 8") for (int k = 0; k < place.x; k++) value = multiply_add(triangle[k][place.x], rows[k][place.y], value);
#endif
        x[place.x * at.x.row + place.y * at.x.col] = narrow(value);
    }
}
