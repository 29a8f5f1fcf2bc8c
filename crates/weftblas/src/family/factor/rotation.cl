// Elimination on a row in registers. Registers have no run-time index, and unrolling every step
// would overflow the instruction cache. So only phases of PHASE columns are unrolled. Within one,
// each step moves the phase's columns down by one register and puts its own last: the current
// column is always in register `base`, and after PHASE steps all are back in place.

// Adds `factor` times `line`, which is in the registers' order and zero for finished columns.
INLINE void update_and_rotate(ACC *row, const int base, ACC finished, ACC factor, local const ACC *line) {
    UNROLL for (int k = 1; k < WIDTH; k++) {
        if (k > base) row[k < base + PHASE ? k - 1 : k] = multiply_add(factor, line[k], row[k]);
    }
    row[base + PHASE - 1] = finished;
}

// Stands in for the steps that a panel's last phase lacks.
INLINE void rotate_back(ACC (*rows)[WIDTH], const int base, int steps) {
    ROLLED for (int step = steps; step > 0 && step < PHASE; step++) {
        UNROLL for (int i = 0; i < ROWS; i++) {
            const ACC first = rows[i][base];
            UNROLL for (int k = 1; k < PHASE; k++) rows[i][base + k - 1] = rows[i][base + k];
            rows[i][base + PHASE - 1] = first;
        }
    }
}
