/* What LAPACK's testers leave out. The argument names a step; a wrong result fails an assertion. */
#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

void dgesv_(), dgesv_64_(), dgetrs_64_(), dgetrf_(), dposv_(), dgeqrf_(), sorgqr_();

/* The rows are (1 2) and (4 4), so they are swapped. */
static void wide_integers(void) {
    double a[] = {1, 4, NAN, 2, 4}, b[] = {21, 44};
    long n = 2, one = 1, lda = 3, pivots[] = {-1, -1, -1}, info = -1;
    dgesv_64_(&n, &one, a, &lda, pivots, b, &n, &info);
    assert(info == 0 && pivots[0] == 2 && pivots[1] == 2 && pivots[2] == -1 && isnan(a[2]));
    assert(b[0] == 1 && b[1] == 10);
    b[0] = 41, b[1] = 42, info = -1;
    dgetrs_64_("T", &n, &one, a, &lda, pivots, b, &n, &info, 1);
    assert(info == 0 && b[0] == 1 && b[1] == 10);
    dgesv_64_(&n, &one, a, &one, pivots, b, &n, &info);
    assert(info == -4);
}

static void breakdowns(void) {
    double singular[] = {1, 2, 2, 4}, indefinite[] = {4, NAN, 4, 1}, b[] = {5, 6};
    int n = 2, one = 1, pivots[2], info;
    dgesv_(&n, &one, singular, &n, pivots, b, &n, &info);
    assert(info == 2 && singular[0] == 2 && singular[3] == 0 && b[0] == 5 && b[1] == 6);
    dposv_("U", &n, &one, indefinite, &n, b, &n, &info, 1);
    assert(info == 2 && indefinite[0] == 2 && isnan(indefinite[1]) && b[0] == 5 && b[1] == 6);
}

/* The next library has dgeqrf, but no sorgqr. A float cannot hold that routine's size. */
static void queries(void) {
    int n = (1 << 24) + 1, query = -1, info = 9;
    double best;
    dgeqrf_(&n, &n, NULL, &n, NULL, &best, &query, &info);
    assert(info == 0 && best == 77);
    float least;
    info = 9;
    sorgqr_(&n, &n, &n, NULL, &n, NULL, &least, &query, &info);
    assert(info == 0 && (int)least >= n);
}

static void too_large(void) {
    int n = 1 << 20, info = 0;
    dgetrf_(&n, &n, NULL, &n, NULL, &info);
    assert(info == 77);
}

static double upper(int i, int j) { return i > j ? 0 : i == j ? 1 : 1 + i + 100.0 * j; }

/* Enough columns for several lanes and chunks. L is the identity, with halves in its first column. */
static void in_lanes(void) {
    int m = 70, n = 20000, lda = 71, pivots[70], info;
    double *a = calloc(lda * n, sizeof *a);
    for (int j = 0; j < n; j++)
        for (int i = 0; i < m; i++) a[i + j * lda] = upper(i, j) + (i ? upper(0, j) / 2 : 0);
    dgetrf_(&m, &n, a, &lda, pivots, &info);
    assert(info == 0);
    for (int j = 0; j < n; j++)
        for (int i = 0; i < lda; i++) assert(a[i + j * lda] == (i == m ? 0 : i && !j ? 0.5 : upper(i, j)));
}

int main(int count, char **words) {
#define STEP(name) if (!strcmp(words[1], #name)) return name(), 0
    STEP(wide_integers);
    STEP(breakdowns);
    STEP(queries);
    STEP(too_large);
    STEP(in_lanes);
    return 2;
}
