/* A program that calls BLAS. Each argument names a step; a wrong result fails an assertion. */
#include <assert.h>
#include <dirent.h>
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "blas.h"

#ifdef WITH_HANDLERS
void xerbla_(const char *name, const int *position, size_t length) {
    printf("xerbla '%.*s' %d\n", (int)length, name, *position);
}

void cblas_xerbla(int position, const char *name, const char *format, ...) {
    printf("cblas_xerbla %s %d\n", name, position);
}
#endif

static void product(int n) {
    struct product p = new_product(n);
    multiply(&p);
    assert(is_right(&p));
    free(p.a);
}

static void small_product(void) { product(30); }

static void large_product(void) { product(200); }

/* With alpha = 0, no arithmetic is done. */
static void pretend(int n) {
    double zero = 0, one = 1;
    dgemm_("N", "N", &n, &n, &n, &zero, NULL, &n, NULL, &n, &one, NULL, &n, 1, 1);
}

/* Enough to be worth starting a driver for, and the second also enough to pay for a race. */
static void modest_call(void) { pretend(1700); }

static void warm_up(void) { pretend(100000); }

static void half_product(void) {
    void dgemmt_(const char *, const char *, const char *, const int *, const int *, const double *,
                 const double *, const int *, const double *, const int *, const double *, double *, const int *);
    void cblas_dgemmtr(int, int, int, int, int, int, double, const double *, int, const double *, int, double,
                       double *, int);
    double a[] = {1, 2}, b[] = {3, 4}, c[] = {1, 1, NAN, 1};
    int one = 1, two = 2;
    dgemmt_("L", "N", "T", &two, &one, &(double){2}, a, &two, b, &two, &(double){10}, c, &two);
    assert(c[0] == 16 && c[1] == 22 && isnan(c[2]) && c[3] == 26);
    cblas_dgemmtr(ROW_MAJOR, UPPER, NO_TRANS, NO_TRANS, 2, 1, 1, a, 1, b, 2, -1, c, 2);
    assert(c[0] == -13 && c[1] == -18 && isnan(c[2]) && c[3] == -18);
}

/* Each name with the integers that it stands for. The other half of a narrow one is not zero. */
static void other_names(void) {
    typedef double dot(long *, double *, long *, double *, long *);
    dot ddot_64_, scipy_ddot_, scipy_ddot_64_;
    double cblas_ddot64_(long, double *, long, double *, long), scipy_cblas_ddot(long, double *, long, double *, long);
    double scipy_cblas_ddot64_(long, double *, long, double *, long);
    double x[] = {3, 4};
    long two = 2, one = 1, narrow = -(1L << 32) + 2;
    assert(ddot_64_(&two, x, &one, x, &one) == 25 && ddot_64_(&narrow, x, &one, x, &one) == 0);
    assert(scipy_ddot_64_(&two, x, &one, x, &one) == 25 && scipy_ddot_64_(&narrow, x, &one, x, &one) == 0);
    assert(cblas_ddot64_(2, x, 1, x, 1) == 25 && cblas_ddot64_(narrow, x, 1, x, 1) == 0);
    assert(scipy_cblas_ddot64_(2, x, 1, x, 1) == 25 && scipy_cblas_ddot64_(narrow, x, 1, x, 1) == 0);
    /* NumPy's way of walking backwards. */
    double six[] = {1, 2, 3, 4, 5, 6};
    assert(scipy_cblas_ddot64_(6, six + 5, (1L << 61) - 1, six, 1) == 56);
    assert(scipy_ddot_(&narrow, x, &one, x, &one) == 25 && scipy_cblas_ddot(narrow, x, 1, x, 1) == 25);
}

static void through_cblas(void) {
    double a[] = {1, 2}, b[] = {3, 4}, c = NAN;
    cblas_dgemm(ROW_MAJOR, NO_TRANS, NO_TRANS, 1, 1, 2, 1, a, 2, b, 1, 0, &c, 1);
    assert(c == 11);
}

static void intel_dot(void) {
    void zdotu_(double *, const int *, const double *, const int *, const double *, const int *);
    double result = 0, x = 20, y = 4000;
    zdotu_(&result, &(int){1}, &x, &(int){300}, &y, &(int){50000});
    assert(result == 54321);
}

static void in_child(void) {
    int status;
    if (fork() == 0) {
        alarm(60);
        large_product();
        exit(0);
    }
    assert(wait(&status) > 0 && status == 0);
}

static void *repeat_products(void *order) {
    for (int i = 0; i < 5; i++) product(*(int *)order);
    return NULL;
}

static void in_threads(void) {
    pthread_t threads[8];
    int orders[8];
    for (int i = 0; i < 8; i++) {
        orders[i] = 30 + i;
        assert(pthread_create(&threads[i], NULL, repeat_products, &orders[i]) == 0);
    }
    for (int i = 0; i < 8; i++) pthread_join(threads[i], NULL);
}

static long entries(const char *path) {
    DIR *directory = opendir(path);
    long count = 0;
    while (readdir(directory)) count++;
    closedir(directory);
    return count;
}

static long resident_bytes(void) {
    FILE *file = fopen("/proc/self/statm", "r");
    long pages;
    assert(fscanf(file, "%*s %ld", &pages) == 1);
    fclose(file);
    return pages * sysconf(_SC_PAGESIZE);
}

static void many_calls(void) {
    long files = 0, bytes = 0;
    for (int i = 0; i < 10000; i++) {
        float a[] = {1, 2, 3, 4}, b[] = {i, 0, 0, 1}, c[4];
        cblas_sgemm(ROW_MAJOR, NO_TRANS, NO_TRANS, 2, 2, 2, 1, a, 2, b, 2, 0, c, 2);
        assert(c[0] == i && c[1] == 2 && c[2] == 3 * i && c[3] == 4);
        if (i == 100) files = entries("/proc/self/fd"), bytes = resident_bytes();
    }
    assert(entries("/proc/self/fd") <= files && resident_bytes() < bytes + (2 << 20));
}

/* What Netlib's testers leave out. */
static void edges(void) {
    double a[] = {1, 2}, x[] = {3, 4}, y = NAN;
    cblas_dgemv(ROW_MAJOR, NO_TRANS, 1, 2, 1, a, 2, x, 1, 0, &y, 1);
    assert(y == 11);
    cblas_dgemv(ROW_MAJOR, NO_TRANS, 1, 2, 0, NULL, 2, NULL, 1, 2, &y, 1);
    assert(y == 22);
    cblas_dgemm(ROW_MAJOR, NO_TRANS, NO_TRANS, 1, 1, 2, 0, NULL, 2, NULL, 1, 0.5, &y, 1);
    assert(y == 11);

    /* A step of zero repeats an input, and accumulates in an output. */
    cblas_daxpy(2, 1, &y, 0, x, 1);
    assert(x[0] == 14 && x[1] == 15);
    cblas_daxpy(2, 2, x, -1, &y, 0);
    assert(y == 69);
    assert(cblas_idamax(3, (double[]){0, 5, 5}, 1) == 1 && cblas_idamax(-1, NULL, 1) == 0);

    float complex u = 1 + 2 * I, v = 3 + 4 * I;
    assert(cdotc_(&(int){1}, &u, &(int){1}, &v, &(int){1}) == 11 - 2 * I);

    /* More than fits the buffer that is kept. */
    int n = 100000;
    double *ones = malloc(n * sizeof *ones);
    for (int i = 0; i < n; i++) ones[i] = 1;
    assert(ddot_(&n, ones, &(int){1}, ones, &(int){-1}) == n);
}

static void illegal(void) {
    double one = 1, c[] = {7, 7, 7, 7};
    int two = 2;
    dgemm_("N", "N", &two, &two, &two, &one, c, &two, c, &(int){1}, &one, c, &two, 1, 1);
    cblas_dgemm(ROW_MAJOR, NO_TRANS, NO_TRANS, -1, 2, 2, 1, c, 2, c, 2, 0, c, 2);
    assert(c[0] == 7 && c[3] == 7);
}

static void quietly(void) {
    feclearexcept(FE_ALL_EXCEPT);
    through_cblas();
    assert(!fetestexcept(FE_ALL_EXCEPT));
}

static volatile sig_atomic_t caught;

static void catch(int signal) { caught = signal; }

static void with_handlers(void) {
    struct sigaction before[NSIG] = {0}, after;
    stack_t stack;
    signal(SIGUSR1, catch), signal(SIGTERM, catch), signal(SIGHUP, SIG_IGN);
    for (int i = 1; i < NSIG; i++) sigaction(i, NULL, &before[i]);
    small_product();
    in_threads();
    assert(ddot_(&(int){1}, &(double){2}, &(int){1}, &(double){3}, &(int){1}) == 6);
    for (int i = 1; i < NSIG; i++)
        if (sigaction(i, NULL, &after) == 0 && after.sa_handler != before[i].sa_handler) printf("%d ", i);
    assert(sigaltstack(NULL, &stack) == 0 && stack.ss_flags == SS_DISABLE);
    assert(raise(SIGUSR1) == 0 && caught == SIGUSR1);
}

/* A copy of `values` after which the next byte cannot be read. */
static double *at_the_edge(const double *values, size_t count) {
    size_t page = sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0);
    return memcpy(pages + page - count * sizeof *values, values, count * sizeof *values);
}

static void short_bands(void) {
    /* The rows are (1 2), (0 3) and three of zeros. */
    double *a = at_the_edge((double[]){1, 2, 3}, 3), x[] = {1, 10}, y[] = {1, 1, 1, 1, 1};
    cblas_dgbmv(ROW_MAJOR, NO_TRANS, 5, 2, 0, 1, 1, a, 2, x, 1, 2, y, 1);
    assert(y[0] == 23 && y[1] == 32 && y[2] == 2 && y[4] == 2);
    cblas_dtbmv(ROW_MAJOR, UPPER, NO_TRANS, NON_UNIT, 2, 1, a, 2, x, 1);
    assert(x[0] == 21 && x[1] == 30);
}

/* A matrix goes to LAPACK's order and back a column at a time, as in NumPy. */
static void transposing(void) {
    void dcopy_(const int *, const double *, const int *, double *, const int *);
    const int rows = 1543, cols = 200, lead = 201, one = 1;
    double *a = calloc(3 * rows * lead, sizeof *a), *turned = a + rows * lead, *back = turned + rows * lead;
    for (int i = 0; i < rows * lead; i++) a[i] = i + 1;
    for (int j = 0; j < cols; j++) dcopy_(&rows, a + j, &lead, turned + j * rows, &one);
    for (int j = 0; j < cols; j++) dcopy_(&rows, turned + j * rows, &one, back + j, &lead);
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < lead; j++) {
            const double expected = j < cols ? a[i * lead + j] : 0;
            assert(turned[i + j * rows] == expected && back[i * lead + j] == expected);
        }
    /* Short, contiguous and overlapping copies are the next library's. */
    dcopy_(&cols, a, &lead, turned, &one);
    dcopy_(&rows, a, &one, back, &one);
    dcopy_(&rows, a, &lead, a + 1, &one);
    assert(*turned == -1 && *back == -1 && a[1] == -1);
    free(a);
}

static void at_exit(void) { atexit(small_product); }

int main(int count, char **words) {
#define STEP(name) {#name, name}
    static const struct {
        const char *name;
        void (*run)(void);
    } steps[] = {STEP(small_product), STEP(large_product), STEP(warm_up), STEP(through_cblas),
                 STEP(intel_dot),     STEP(in_child),      STEP(in_threads), STEP(many_calls),
                 STEP(edges),         STEP(illegal),       STEP(quietly),  STEP(at_exit),
                 STEP(with_handlers), STEP(short_bands),  STEP(modest_call), STEP(half_product),
                 STEP(other_names),   STEP(transposing)};
    for (int word = 1; word < count; word++) {
        size_t i = 0;
        while (strcmp(steps[i].name, words[word])) assert(++i < sizeof steps / sizeof *steps);
        steps[i].run();
    }
    return 0;
}
