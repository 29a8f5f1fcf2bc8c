// Intel's matrix multiply-accumulate, which multiplies 8 rows by a column for each lane, 16 deep.
//
// A lane holds the whole depth of its column of B, and ends with that column's sums. Of A it holds all
// 8 rows: at one depth in a sub-group of 16, and at two, in pairs, in a sub-group of 8.
// Of quads, a lane holds one for each row of A. In a sub-group of 16, two neighbours take half of it each.

typedef uint4 Fragment;

#define FRAGMENTS(rows) (IS_QUADS ? (rows) / 4 : (rows) * 2 / WARP)
#define LOCAL_K_MAJOR(is_b, k_major) (is_b)
#define SUM_STEP 1

INLINE uint2 first_element(uint lane, const bool is_b, const bool k_major) {
    return is_b ? (uint2)(lane, 0) : (uint2)(0, lane * SLICE_DEPTH / WARP);
}

INLINE int lane_row(void) { return 0; }
INLINE int lane_col(void) { return get_local_id(0) % WARP; }

#if WARP == 8
INLINE int8 rows_of(const Fragment *a) {
    ushort16 pairs;
    pairs.even = as_ushort8(a[0]);
    pairs.odd = as_ushort8(a[1]);
    return as_int8(pairs);
}
#else
INLINE short8 rows_of(const Fragment *a) { return as_short8(a[0]); }
#endif

#if MODELLED
INLINE uint holder(uint lane, bool is_b, uint row, uint depth) { return is_b ? row : depth * WARP / SLICE_DEPTH; }

INLINE T held(const Fragment *block, bool is_b, uint row, uint depth) {
    if (is_b) return element_in(block, depth);
#if IS_QUADS
    return element_in(block, row);
#elif WARP == 8
    const union { uint8 all; uint at[8]; } rows = {as_uint8(rows_of(block))};
    return rows.at[row] >> depth % 2 * 16;
#else
    RUN(T, 8) rows = {as_ushort8(rows_of(block))};
    return rows.at[row];
#endif
}

INLINE uint2 sum_place(uint lane, uint i) { return (uint2)(i, lane); }
#else
#if WM * WN / WARP > 32
// Half as many threads have 256 registers each.
#define KERNEL_ATTRIBUTES __attribute__((intel_reqd_sub_group_size(WARP), annotate("num-thread-per-eu 4")))
#else
#define KERNEL_ATTRIBUTES __attribute__((intel_reqd_sub_group_size(WARP)))
#endif

#if IS_QUADS
#define DPAS intel_sub_group_i8_i8_matrix_mad_k32
#elif DTYPE == F16
#define DPAS intel_sub_group_f16_f16_matrix_mad_k16
#else
#define DPAS intel_sub_group_bf16_bf16_matrix_mad_k16
#endif

INLINE void multiply_block(ACC *sums, const Fragment *b, const Fragment *a) {
#if IS_QUADS && WARP == 8
    *(int8 *)sums = DPAS(as_int8((uint8)(a[0], a[1])), as_int8((uint8)(b[0], b[1])), *(int8 *)sums);
#elif IS_QUADS
    const ushort8 halves = convert_ushort8((uint8)(a[0], a[1]) >> (uint)get_local_id(0) % 2 * 16);
    *(int8 *)sums = DPAS(as_short8(halves), as_int8((uint8)(b[0], b[1])), *(int8 *)sums);
#else
    *(ACC_8 *)sums = DPAS(rows_of(a), as_int8((uint8)(b[0], b[1])), *(ACC_8 *)sums);
#endif
}
#endif

