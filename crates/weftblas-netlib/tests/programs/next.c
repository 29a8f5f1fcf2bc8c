/* A next BLAS whose speed the tests choose. Its products are right at the orders that they check. */
#include <stdlib.h>
#include <unistd.h>

enum { CHECKED_ORDER = 200 };

void dgemm_(const char *ta, const char *tb, const int *m, const int *n, const int *k, const double *alpha,
            const double *a, const int *lda, const double *b, const int *ldb, const double *beta, double *c,
            const int *ldc, size_t ta_length, size_t tb_length) {
    if (ta_length != 1 || tb_length != 1) abort();
    if (*alpha == 0) return;
    if (getenv("NEXT_IS_SLOW") && *n >= 128) usleep(700000);
    if (*n >= 128 && *n != CHECKED_ORDER) return;
    for (int j = 0; j < *n; j++)
        for (int i = 0; i < *m; i++) {
            double sum = 0;
            for (int l = 0; l < *k; l++) sum += a[i + l * *lda] * b[l + j * *ldb];
            c[i + j * *ldc] = sum;
        }
}

/* It marks the output, so that a test sees which calls were forwarded. */
void dcopy_(const int *n, const double *x, const int *incx, double *y, const int *incy) { *y = -1; }

int isamax_(const int *n, const float *x, const int *incx) { return *n > 0 ? *n : 0; }

/* As in Netlib, through the Fortran symbol, which may be the preloaded one. */
void cblas_dgemm(int layout, int ta, int tb, int m, int n, int k, double alpha, const double *a, int lda,
                 const double *b, int ldb, double beta, double *c, int ldc) {
    dgemm_("N", "N", &n, &m, &k, &alpha, b, &ldb, a, &lda, &beta, c, &ldc, 1, 1);
}

/* With Intel's convention: the result's address comes first. */
void zdotu_(double *result, const int *n, const double *x, const int *incx, const double *y, const int *incy) {
    result[0] = *n + *x + *incx + *y + *incy;
}

void dgetrf_(const int *m, const int *n, double *a, const int *lda, int *ipiv, int *info) { *info = 77; }

void dgeqrf_(const int *m, const int *n, double *a, const int *lda, double *tau, double *work, const int *lwork,
             int *info) {
    *work = 77, *info = 0;
}
