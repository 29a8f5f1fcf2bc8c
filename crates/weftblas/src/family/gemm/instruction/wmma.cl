// AMD's WMMA, which multiplies 16 x 16 x 16 halves in a wave of 32.
//
// Lane l holds row l % 16 of each operand, and ends with sums of column l % 16. On gfx11 it holds all
// the depth, so the wave's two halves hold the same; on gfx12 each half holds a half of it. Of quads, a slice
// is 8 deep, which takes two instructions.

typedef uint4 Fragment;

#define FRAGMENTS(rows) ((rows) / (GFX == 11 ? 8 : 16))
#define LOCAL_K_MAJOR(is_b, k_major) true
// gfx11 gives the lower lanes the even rows. They are fed A's first eight, so that sums are neighbours.
#define INTERLEAVES_ROWS(is_b) (GFX == 11 && !(is_b))
#define SUM_STEP 1

INLINE uint2 first_element(uint lane, const bool is_b, const bool k_major) {
    return (uint2)(INTERLEAVES_ROWS(is_b) ? lane % 2 * 8 + lane % 16 / 2 : lane % 16, GFX == 11 ? 0 : lane / 16 * (16 / T_BYTES));
}

INLINE int lane_row(void) { return get_local_id(0) % 32 / 16 * 8; }
INLINE int lane_col(void) { return get_local_id(0) % 16; }

#if MODELLED
// On gfx12, the wave's halves take turns with so many elements.
enum { TURN = 8 / T_BYTES };

INLINE uint holder(uint lane, bool is_b, uint row, uint depth) { return row + 16 * (GFX == 11 ? lane / 16 : depth / TURN % 2); }

INLINE T held(const Fragment *block, bool is_b, uint row, uint depth) {
    return element_in(block, GFX == 11 ? depth : depth / (2 * TURN) * TURN + depth % TURN);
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
#define BYTES(block, part) as_int4(block[part])
#define WMMA_BYTES __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32
#else
#define OPERAND(type, block) as_##type##8(block[0])
#define WMMA(types) __builtin_amdgcn_wmma_f32_16x16x16_##types##_w32_gfx12
#define BYTES(block, part) as_int2(part ? block->hi : block->lo)
#define WMMA_BYTES __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12
#endif

INLINE void multiply_block(ACC *sums, const Fragment *b, const Fragment *a) {
#if IS_QUADS
    UNROLL for (int part = 0; part < 2; part++) *(int8 *)sums = WMMA_BYTES(true, BYTES(a, part), true, BYTES(b, part), *(int8 *)sums, false);
#elif DTYPE == F16
    *(ACC_8 *)sums = WMMA(f16)(OPERAND(half, a), OPERAND(half, b), *(ACC_8 *)sums);
#else
    *(ACC_8 *)sums = WMMA(bf16)(OPERAND(short, a), OPERAND(short, b), *(ACC_8 *)sums);
#endif
}
#endif

