// What the kernels for eigenvalues and singular values share.

#if IS_DOUBLE
#define ROUNDOFF 0x1p-53
#else
#define ROUNDOFF 0x1p-24f
#endif

INLINE REAL squared(ACC z) { return real_part(multiply_add(conjugate(z), z, ZERO)); }
