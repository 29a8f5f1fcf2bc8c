// What the kernels that solve A x = b in place share.

typedef struct {
    Matrix a;
    Vector x;
    long order, first_row, block;
    uint groups, conjugate;
} Solve;

#define SOLVE_ARGUMENTS const Solve g, global const T *a, global T *x, global ACC *scratch

// An entry of x, from what is left of b's. It is rounded now, so that later entries make up for that.
INLINE ACC solved(ACC rest, Pivot pivot) {
    return widen(narrow(STRUCTURE == UNIT_DIAGONAL ? rest : divide(rest, pivot)));
}
