// mma.sync for each type.
//
// A fragment is a lane's share of 8 rows of an operand: 8 deep for the halves, else 4 deep. One
// instruction takes IN_DEPTH of them for each 8 rows, of 16 rows of B and 8 rows of A.

#if IS_DOUBLE
typedef T Fragment;
#else
typedef uint Fragment;
#endif

// A barrier does not wait for loads that are in flight.
#define LOADS_PASS_BARRIERS

#define FRAGMENT_DEPTH (IS_HALF ? 8 : 4)
#define IN_DEPTH (SLICE_DEPTH / FRAGMENT_DEPTH)
#define FRAGMENTS(rows) ((rows) / 8 * IN_DEPTH)

#if IS_DOUBLE
INLINE void multiply_reals(double *sums, const double *b, const double *a) {
#if IN_DEPTH == 2
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
        : "d"(b[0]), "d"(b[2]), "d"(b[1]), "d"(b[3]), "d"(a[0]), "d"(a[1]));
#elif SM >= 90
    asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3]) : "d"(b[0]), "d"(b[1]), "d"(a[0]));
#else
    UNROLL for (int side = 0; side < 2; side++) {
        asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
            : "+d"(sums[2 * side]), "+d"(sums[2 * side + 1]) : "d"(b[side]), "d"(a[0]));
    }
#endif
}
#endif

#if !MODELLED
// Adds to a block's four sums. Fragments come row by row, IN_DEPTH for each 8 rows.
INLINE void multiply_block(ACC *sums, const Fragment *b, const Fragment *a) {
#if DTYPE == C64
    double real[4], imaginary[4], b_real[2 * IN_DEPTH], b_imaginary[2 * IN_DEPTH], b_negated[2 * IN_DEPTH];
    double a_real[IN_DEPTH], a_imaginary[IN_DEPTH];
    UNROLL for (int i = 0; i < 4; i++) real[i] = sums[i].x, imaginary[i] = sums[i].y;
    UNROLL for (int i = 0; i < 2 * IN_DEPTH; i++) b_real[i] = b[i].x, b_imaginary[i] = b[i].y, b_negated[i] = -b[i].y;
    UNROLL for (int i = 0; i < IN_DEPTH; i++) a_real[i] = a[i].x, a_imaginary[i] = a[i].y;
    multiply_reals(real, b_real, a_real);
    multiply_reals(imaginary, b_real, a_imaginary);
    multiply_reals(real, b_negated, a_imaginary);
    multiply_reals(imaginary, b_imaginary, a_real);
    UNROLL for (int i = 0; i < 4; i++) sums[i] = (ACC)(real[i], imaginary[i]);
#elif DTYPE == F64
    multiply_reals(sums, b, a);
#elif TURING && IS_QUADS
    UNROLL for (int part = 0; part < 4; part++) {
        asm("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
            : "+r"(sums[part % 2 * 2]), "+r"(sums[part % 2 * 2 + 1]) : "r"(b[part % 2 * 2 + part / 2]), "r"(a[part / 2]));
    }
#elif TURING
    UNROLL for (int part = 0; part < 2; part++) {
        asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
            : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3]) : "r"(b[part]), "r"(b[2 + part]), "r"(a[part]));
    }
#else
#if DTYPE == F16
#define SHAPE_AND_TYPES "k16.row.col.f32.f16.f16.f32"
#elif DTYPE == BF16
#define SHAPE_AND_TYPES "k16.row.col.f32.bf16.bf16.f32"
#elif IS_QUADS
#define SHAPE_AND_TYPES "k32.row.col.s32.s8.s8.s32"
#else
#define SHAPE_AND_TYPES "k8.row.col.f32.tf32.tf32.f32"
#endif
    asm("mma.sync.aligned.m16n8" SHAPE_AND_TYPES " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : SUM(0), SUM(1), SUM(2), SUM(3)
        : "r"(b[0]), "r"(b[2]), "r"(b[1]), "r"(b[3]), "r"(a[0]), "r"(a[1]));
#endif
}
#endif

#define USES_LDMATRIX(k_major) (IS_HALF || ((DTYPE == F32 || IS_QUADS) && (k_major)))
// The neighbouring chunks that one 128-byte read takes from each line.
#define READ_CHUNKS(k_major) (USES_LDMATRIX(k_major) ? 1 : DTYPE == C64 && (k_major) ? 4 : 2)

// The row and the depth at which a lane starts to read. The instruction wants each 8 rows of A,
// but each depth of B, in neighbouring registers.
INLINE uint2 first_element(uint lane, const bool is_b, const bool k_major) {
    if (!USES_LDMATRIX(k_major)) return (uint2)(lane / 4, lane % 4);
    // Each 8 lanes give the lines of one of four fragments.
    const uint first = lane / 8 % 2, second = lane / 16;
    return (uint2)((is_b ? first : second) * 8 + (k_major ? lane % 8 : 0),
                   (is_b ? second : first) * FRAGMENT_DEPTH + (k_major ? 0 : lane % 8));
}

#if MODELLED
// ldmatrix reads 16 rows at once.
#define READ_ROWS 16

#if IS_QUADS
// Each lane names a line of 4 quads, and gets one quad of each of four matrices.
#define READ_FRAGMENTS(fragments, rows, is_b, k_major, tile, AT) \
    for (uint matrix = 0; matrix < 4; matrix++) { \
        local const T *line = (local const T *)(tile + AT_LANE(8 * matrix + lane / 4, 0, 0)); \
        fragments[(is_b) ? matrix % 2 * 2 + matrix / 2 : matrix] = line[lane % 4]; \
    }

INLINE uint holder(uint lane, bool is_b, uint row, uint depth) { return row % 8 * 4 + depth % 4; }
INLINE T held(const Fragment *block, bool is_b, uint row, uint depth) { return block[row / 8 * 2 + depth / 4]; }
#else
// Each lane names a line of 8 halves, and gets one pair of each of four matrices: along a line, or across two.
#define READ_FRAGMENTS(fragments, rows, is_b, k_major, tile, AT) \
    for (uint i = 0; i < 8; i++) { \
        const uint matrix = i / 2, across = lane / 4, along = lane % 4 * 2 + i % 2; \
        local const T *line = (local const T *)(tile + AT_LANE(8 * matrix + ((k_major) ? across : along), 0, 0)); \
        Fragment *to = fragments + ((is_b) ? matrix % 2 * 2 + matrix / 2 : matrix); \
        *to = (i % 2 ? *to : 0) | (uint)line[(k_major) ? along : across] << i % 2 * 16; \
    }

INLINE uint holder(uint lane, bool is_b, uint row, uint depth) { return row % 8 * 4 + depth % 8 / 2; }
INLINE T held(const Fragment *block, bool is_b, uint row, uint depth) { return block[row / 8 * 2 + depth / 8] >> depth % 2 * 16; }
#endif
INLINE uint2 sum_place(uint lane, uint i) { return (uint2)(lane % 4 * 2 + i % 2, lane / 4 + i / 2 * 8); }
#else
#ifndef SHARED_ADDRESS
#define SHARED_ADDRESS(pointer) ((uint)(ulong)(pointer))
#endif

#define LOAD_MATRICES(form) \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0, %1, %2, %3}, [%4];" \
                 : "=r"(four[0]), "=r"(four[1 + is_b]), "=r"(four[2 - is_b]), "=r"(four[3]) : "r"(address) : "memory")

INLINE void load_four(Fragment *four, uint address, const bool is_b, const bool k_major) {
#if !IS_DOUBLE
    if (k_major) LOAD_MATRICES(""); else LOAD_MATRICES(".trans");
#endif
}

// Reads one slice of `rows` rows. AT(row, depth) is the byte of `tile` so far from the first element.
#define READ_FRAGMENTS(fragments, rows, is_b, k_major, tile, AT) \
    if (USES_LDMATRIX(k_major)) { \
        UNROLL for (int row = 0; row < rows; row += 16) load_four(fragments + row / 4, SHARED_ADDRESS(tile) + AT(row, 0), is_b, k_major); \
    } else { \
        UNROLL for (int i = 0; i < FRAGMENTS(rows); i++) { \
            fragments[i] = *(local const Fragment *)(tile + AT(i / IN_DEPTH * 8, i % IN_DEPTH * FRAGMENT_DEPTH)); \
        } \
    }
#endif

