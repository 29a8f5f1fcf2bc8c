// With MODELLED, plain OpenCL C stands in for the tile instruction, so that the loop runs anywhere, slowly.
// The instruction's text then says what its maker's manual does, apart from how the loop feeds it:
//
//   sum_place(lane, i)                  the row and the column of a lane's i-th sum
//   holder(lane, is_b, row, depth)      the lane that holds an element of a block
//   held(fragments, is_b, row, depth)   that element, from that lane's fragments

#if MODELLED
// Unrolled, the model would take minutes to compile.
#undef UNROLL
#define UNROLL _Pragma("unroll 1")

INLINE T element_in(const uint4 *chunks, uint index) {
    const union { uint4 all; T at[16 / T_BYTES]; } chunk = {chunks[index / (16 / T_BYTES)]};
    return chunk.at[index % (16 / T_BYTES)];
}

// For each of its sums, a lane has the row of A and the column of B that go into it.
typedef union { ACC at[SLICE_DEPTH]; ACC_8 eights[SLICE_DEPTH / 8]; } Read;

INLINE void multiply_block(ACC *sums, const Read *b, const Read *a) {
    UNROLL for (int i = 0; i < BLOCK_ROWS * BLOCK_COLS / WARP; i++) {
#if IS_QUADS
        for (int depth = 0; depth < SLICE_DEPTH; depth++) sums[i] = multiply_add(a[i].at[depth], b[i].at[depth], sums[i]);
#else
        ACC_8 products = a[i].eights[0] * b[i].eights[0];
        for (int part = 1; part < SLICE_DEPTH / 8; part++) products += a[i].eights[part] * b[i].eights[part];
        const ACC_4 four = products.lo + products.hi;
        sums[i] += four.x + four.y + four.z + four.w;
#endif
    }
}
#endif

