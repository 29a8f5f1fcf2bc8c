// Sums of products of quads: four signed bytes in a word. Sums are unsigned, so that they may wrap.

#if IS_QUADS
// Byte `i` of a quad, or of each in a vector of them.
#define BYTE_OF(as_signed, quads, i) (as_signed((quads) << (24 - 8 * (i))) >> 24)

#ifndef __has_builtin
#define __has_builtin(name) 0
#endif

// With PACKED_DOT, this is one instruction where the device has one.
INLINE uint multiply_add(uint a, uint b, uint sum) {
#if PACKED_DOT && SM >= 61
    asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
#elif PACKED_DOT && defined(__AMDGCN__) && __has_builtin(__builtin_amdgcn_sudot4)
    sum = __builtin_amdgcn_sudot4(true, a, true, b, sum, false);
#elif PACKED_DOT && defined(__AMDGCN__) && __has_builtin(__builtin_amdgcn_sdot4)
    sum = __builtin_amdgcn_sdot4(a, b, sum, false);
#elif PACKED_DOT && defined(cl_arm_integer_dot_product_int8)
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_int8 : enable
    sum += arm_dot(as_char4(a), as_char4(b));
#elif PACKED_DOT && defined(__opencl_c_integer_dot_product_input_4x8bit_packed)
    sum += dot_4x8packed_ss_int(a, b);
#else
    UNROLL for (int i = 0; i < 4; i++) sum += BYTE_OF(as_int, a, i) * BYTE_OF(as_int, b, i);
#endif
    return sum;
}
#endif

