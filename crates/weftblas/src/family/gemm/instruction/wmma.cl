// AMD's WMMA, which multiplies 16 x 16 x 16 halves in a wave of 32.
//
// Lane l holds row l % 16 of each operand, and ends with sums of column l % 16. On gfx11 it holds all
// the depth, so the wave's two halves hold the same; on gfx12 each half holds a half of it.

typedef uint4 Fragment;

#define FRAGMENTS(rows) ((rows) / (GFX == 11 ? 8 : 16))
#define LOCAL_K_MAJOR(is_b, k_major) true
// gfx11 gives the lower lanes the even rows. They are fed A's first eight, so that sums are neighbours.
#define INTERLEAVES_ROWS(is_b) (GFX == 11 && !(is_b))
#define SUM_STEP 1

INLINE uint2 first_element(uint lane, const bool is_b, const bool k_major) {
    return (uint2)(INTERLEAVES_ROWS(is_b) ? lane % 2 * 8 + lane % 16 / 2 : lane % 16, GFX == 11 ? 0 : lane / 16 * 8);
}

INLINE int lane_row(void) { return get_local_id(0) % 32 / 16 * 8; }
INLINE int lane_col(void) { return get_local_id(0) % 16; }

#if MODELLED
INLINE uint holder(uint lane, bool is_b, uint row, uint depth) { return row + 16 * (GFX == 11 ? lane / 16 : depth / 4 % 2); }

INLINE T held(const Fragment *block, bool is_b, uint row, uint depth) {
    return element_in(block, GFX == 11 ? depth : depth / 8 * 4 + depth % 4);
}

INLINE uint2 sum_place(uint lane, uint i) { return (uint2)(GFX == 11 ? 2 * i + lane / 16 : lane / 16 * 8 + i, lane % 16); }
#else
// Some versions of LLVM would end the process over this, rather than refuse the program.
#if defined(__AMDGCN_WAVEFRONT_SIZE) && __AMDGCN_WAVEFRONT_SIZE != 32
#error the driver compiles for waves of 64
#endif
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#if GFX == 11
#define OPERAND(type, block) as_##type##16((uint8)(block[0], block[1]))
#define WMMA(types) __builtin_amdgcn_wmma_f32_16x16x16_##types##_w32
#else
#define OPERAND(type, block) as_##type##8(block[0])
#define WMMA(types) __builtin_amdgcn_wmma_f32_16x16x16_##types##_w32_gfx12
#endif

INLINE void multiply_block(ACC *sums, const Fragment *b, const Fragment *a) {
#if DTYPE == F16
    *(ACC_8 *)sums = WMMA(f16)(OPERAND(half, a), OPERAND(half, b), *(ACC_8 *)sums);
#else
    *(ACC_8 *)sums = WMMA(bf16)(OPERAND(short, a), OPERAND(short, b), *(ACC_8 *)sums);
#endif
}
#endif

