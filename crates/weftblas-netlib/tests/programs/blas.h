/* The routines that these programs call, and a product whose exact result is cheap to check. */
#include <complex.h>
#include <math.h>
#include <stdlib.h>

enum { ROW_MAJOR = 101, NO_TRANS = 111, UPPER = 121, NON_UNIT = 131 };

void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *,
            const double *, const int *, const double *, const int *, const double *, double *, const int *,
            size_t, size_t);
void cblas_dgemm(int, int, int, int, int, int, double, const double *, int, const double *, int, double,
                 double *, int);
void cblas_sgemm(int, int, int, int, int, int, float, const float *, int, const float *, int, float, float *,
                 int);
void cblas_dgemv(int, int, int, int, double, const double *, int, const double *, int, double, double *, int);
void cblas_dgbmv(int, int, int, int, int, int, double, const double *, int, const double *, int, double, double *,
                 int);
void cblas_dtbmv(int, int, int, int, int, int, const double *, int, double *, int);
void cblas_daxpy(int, double, const double *, int, double *, int);
size_t cblas_idamax(int, const double *, int);
double ddot_(const int *, const double *, const int *, const double *, const int *);
float complex cdotc_(const int *, const float complex *, const int *, const float complex *, const int *);

struct product {
    int n;
    double *a, *b, *c;
};

static inline double small(size_t index) { return (double)(index * 2654435761u % 1009 % 17) - 8; }

static inline struct product new_product(int n) {
    size_t size = (size_t)n * n;
    double *all = malloc(3 * size * sizeof *all);
    if (!all) abort();
    for (size_t i = 0; i < 3 * size; i++) all[i] = i < 2 * size ? small(i) : NAN;
    return (struct product){n, all, all + size, all + 2 * size};
}

static inline void multiply(struct product *p) {
    double one = 1, zero = 0;
    dgemm_("N", "n", &p->n, &p->n, &p->n, &one, p->a, &p->n, p->b, &p->n, &zero, p->c, &p->n, 1, 1);
}

/* Whether C x = A (B x), which in small integers is exact. Spoils C for the next product. */
static inline int is_right(struct product *p) {
    size_t n = p->n;
    double *bx = calloc(2 * n, sizeof *bx), *difference = bx + n;
    for (size_t j = 0; j < n; j++)
        for (size_t i = 0; i < n; i++) bx[i] += p->b[i + j * n] * (j % 13 + 1);
    for (size_t j = 0; j < n; j++)
        for (size_t i = 0; i < n; i++) {
            difference[i] += p->a[i + j * n] * bx[j] - p->c[i + j * n] * (j % 13 + 1);
            p->c[i + j * n] = NAN;
        }
    int right = 1;
    for (size_t i = 0; i < n; i++) right &= difference[i] == 0;
    free(bx);
    return right;
}
