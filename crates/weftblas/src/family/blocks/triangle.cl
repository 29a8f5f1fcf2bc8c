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
INLINE void substitute(local const TriangleColumn *triangle, local SideRow *unknowns, int order, int cols, bool unit) {
    for (int col = get_local_id(0); col < cols; col += THREADS) {
        _Pragma("unroll 1") for (int top = 0; top < order; top += STRIP) {
            ACC strip[STRIP];
            UNROLL for (int i = 0; i < STRIP; i++) strip[i] = unknowns[top + i][col];
            _Pragma("unroll 8") for (int k = 0; k < top; k++) {
                const ACC known = -unknowns[k][col];
                UNROLL for (int i = 0; i < STRIP; i++) strip[i] = multiply_add(triangle[k][top + i], known, strip[i]);
            }
            UNROLL for (int k = 0; k < STRIP; k++) {
                const ACC known = unit ? strip[k] : divide(strip[k], prepare(triangle[top + k][top + k]));
                unknowns[top + k][col] = known;
                UNROLL for (int i = k + 1; i < STRIP; i++) strip[i] = multiply_add(triangle[top + k][top + i], -known, strip[i]);
            }
        }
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

    // The triangle lies column by column, and is the identity past its order.
    _Pragma("unroll 8") for (uint index = id; index < ORDER * ORDER; index += THREADS) {
        const int2 place = place_of(&at.a, index, ORDER, ORDER);
        const bool stored = place.x < order && place.y + unit <= place.x;
        triangle[place.y][place.x] = stored ? conjugate_if(conjugate, widen(a[place.x * at.a.row + place.y * at.a.col]))
                                            : from_real(place.x == place.y);
    }
    _Pragma("unroll 8") for (uint index = id; index < ORDER * COLUMNS; index += THREADS) {
        const int2 place = place_of(&at.sides, index, ORDER, COLUMNS);
        const bool present = place.x < order && place.y < cols;
        rows[place.x][place.y] = present ? scale(alpha, read_side(sides[place.x * at.sides.row + place.y * at.sides.col])) : ZERO;
    }
    // x may be `sides`.
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

#if SOLVES
    substitute(triangle, rows, order, cols, unit);
    barrier(CLK_LOCAL_MEM_FENCE);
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
