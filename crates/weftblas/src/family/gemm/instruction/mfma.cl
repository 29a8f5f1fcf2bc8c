// AMD's MFMA, which multiplies 16 x 16 blocks in a wave of 64.
//
// Lane l holds row l % 16 of each operand, and each 16 lanes a quarter of the depth. Any order of the
// depth gives the same sum, so a lane reads one chunk, and feeds several instructions from it.

typedef uint4 Fragment;

#define FRAGMENTS(rows) ((rows) / 16)
#define LOCAL_K_MAJOR(is_b, k_major) true
// gfx90a's instruction for f16 takes subnormal numbers for zero, so they go to the one for f32.
#define WIDENS (GFX == 0x90a && DTYPE == F16)
// The elements that a lane gives to one instruction.
#define TAKEN (IS_HALF && !WIDENS ? 4 : IS_QUADS && GFX != 0x90a ? 2 : 1)
#define SUM_STEP (IS_DOUBLE ? 4 : 1)

INLINE uint2 first_element(uint lane, const bool is_b, const bool k_major) {
    return (uint2)(lane % 16, lane / 16 * (16 / T_BYTES));
}

INLINE int lane_row(void) { return get_local_id(0) % 64 / 16 * (IS_DOUBLE ? 1 : 4); }
INLINE int lane_col(void) { return get_local_id(0) % 16; }

#if MODELLED
INLINE uint holder(uint lane, bool is_b, uint row, uint depth) { return row + 16 * (depth / TAKEN % 4); }

INLINE T held(const Fragment *block, bool is_b, uint row, uint depth) {
    return element_in(block, depth / (4 * TAKEN) * TAKEN + depth % TAKEN);
}

INLINE uint2 sum_place(uint lane, uint i) { return (uint2)(IS_DOUBLE ? 4 * i + lane / 16 : lane / 16 * 4 + i, lane % 16); }
#else
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

// With half of the registers, the compiler keeps the sums in ordinary ones, and does not copy them to and fro.
#define KERNEL_ATTRIBUTES __attribute__((amdgpu_waves_per_eu(2)))

#if DTYPE == F64
#define MFMA __builtin_amdgcn_mfma_f64_16x16x4f64
#define OPERAND(block, part) as_double2(*block)[part]
#elif DTYPE == F32
#define MFMA __builtin_amdgcn_mfma_f32_16x16x4f32
#define OPERAND(block, part) as_float4(*block)[part]
#elif IS_QUADS && GFX == 0x90a
#define MFMA __builtin_amdgcn_mfma_i32_16x16x16i8
#define OPERAND(block, part) as_int4(*block)[part]
#elif IS_QUADS
#define MFMA __builtin_amdgcn_mfma_i32_16x16x32_i8
#define OPERAND(block, part) as_long2(*block)[part]
#elif WIDENS
#define MFMA __builtin_amdgcn_mfma_f32_16x16x4f32
#define OPERAND(block, part) (float)as_half8(*block)[part]
#elif DTYPE == F16
#define MFMA __builtin_amdgcn_mfma_f32_16x16x16f16
#define OPERAND(block, part) as_half4(part ? block->hi : block->lo)
#else
#define MFMA __builtin_amdgcn_mfma_f32_16x16x16bf16_1k
#define OPERAND(block, part) as_short4(part ? block->hi : block->lo)
#endif

INLINE void multiply_block(ACC *sums, const Fragment *b, const Fragment *a) {
#if IS_QUADS
    int4 *four = (int4 *)sums;
#else
    ACC_4 *four = (ACC_4 *)sums;
#endif
    UNROLL for (int part = 0; part < 16 / T_BYTES / TAKEN; part++) *four = MFMA(OPERAND(a, part), OPERAND(b, part), *four, 0, 0, 0);
}
#endif

