/* Times whatever BLAS it is given: run it with and without the library preloaded.
 *
 *   speed calls        nanoseconds for each of some tiny calls
 *   speed dgemm ORDER  seconds for each of four products, which are checked
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "../tests/programs/blas.h"

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

#define TIME(name, call)                                   \
    do {                                                   \
        double best = 1;                                   \
        for (int round = 0; round < 200; round++) {        \
            double start = now();                          \
            for (int i = 0; i < 2000; i++) call;           \
            double each = (now() - start) / 2000;          \
            if (each < best) best = each;                  \
        }                                                  \
        printf("%-12s %6.1f ns\n", name, best * 1e9);      \
    } while (0)

static int calls(void) {
    double a = 1, b = 1, c = 0, zero = 0;
    int one = 1;
    TIME("ddot_", ddot_(&one, &a, &one, &b, &one));
    TIME("dgemm_", dgemm_("N", "N", &one, &one, &one, &a, &a, &one, &b, &one, &zero, &c, &one, 1, 1));
    TIME("cblas_dgemm", cblas_dgemm(ROW_MAJOR, NO_TRANS, NO_TRANS, 1, 1, 1, 1, &a, 1, &b, 1, 0, &c, 1));
    return 0;
}

static int products(int n) {
    struct product product = new_product(n);
    for (int call = 0; call < 4; call++) {
        double start = now();
        multiply(&product);
        double seconds = now() - start;
        if (!is_right(&product)) return puts("WRONG"), 1;
        printf("dgemm %d: %.3f s, %.0f GFLOP/s\n", n, seconds, 2e-9 * n * n * n / seconds);
        fflush(stdout);
    }
    return 0;
}

int main(int count, char **words) {
    if (count == 2 && !strcmp(words[1], "calls")) return calls();
    if (count == 3 && !strcmp(words[1], "dgemm") && atoi(words[2]) > 0) return products(atoi(words[2]));
    return fputs("usage: speed calls | speed dgemm ORDER\n", stderr), 2;
}
