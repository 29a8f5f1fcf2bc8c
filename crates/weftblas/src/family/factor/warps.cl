// NVIDIA's instructions on a whole warp, from sm_80 on.

INLINE int warp_max(int value) {
    asm volatile("redux.sync.max.s32 %0, %0, -1;" : "+r"(value));
    return value;
}

// The value of the lane whose number differs by these bits.
INLINE int shuffle_across(int value, int bits) {
    asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+r"(value) : "r"(bits));
    return value;
}

