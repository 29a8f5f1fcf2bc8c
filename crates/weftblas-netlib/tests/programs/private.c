/* With -DBLAS, a private BLAS whose dot product is its MARK. Without, a plug-in that calls it. */
#include <stdio.h>

#ifdef BLAS
double ddot_(const INT *n, const double *x, const INT *incx, const double *y, const INT *incy) { return MARK; }

#if MARK > 1
INT isamax_(const INT *n, const float *x, const INT *incx) { return *n > 0 ? *n : 0; }
#endif

#else
double ddot_(const INT *, const double *, const INT *, const double *, const INT *);

void print_dots(void) {
    double x[] = {3, 4};
    INT one = 1, two = 2, long_or_two = (INT)(-(1L << 32) + 2);
    printf("%g ", ddot_(&two, x, &one, x, &one));
    printf("%g\n", ddot_(&long_or_two, x, &one, x, &one));
}
#endif
