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

// Runs `phase(base, steps)` on the first `count` columns.
#define IN_PHASE(base, count, rows, phase) \
    if (base >= WIDTH || base >= count) break; \
    phase(base % WIDTH, min(count - base, PHASE)); \
    rotate_back(rows, base % WIDTH, count - base);
#if defined(__x86_64__) || defined(__aarch64__)
// PoCL compiles every path through barriers that may be skipped, so it gets few.
#define IN_PHASES(count, rows, phase) ROLLED for (int base = 0;; base += PHASE) { IN_PHASE(base, count, rows, phase) }
#else
// They are written out: NVIDIA's compiler declines to unroll so long a loop, and the rows then leave the registers.
#define IN_TWO(first, count, rows, phase) IN_PHASE(first * PHASE, count, rows, phase) IN_PHASE((first + 1) * PHASE, count, rows, phase)
#define IN_PHASES(count, rows, phase) do { \
    IN_TWO(0, count, rows, phase) IN_TWO(2, count, rows, phase) IN_TWO(4, count, rows, phase) IN_TWO(6, count, rows, phase) \
} while (false)
#endif

// Zeros follow the first `count` elements.
INLINE void load_row(ACC *row, global const T *from, long stride, int count) {
    UNROLL for (int k = 0; k < WIDTH; k++, from += stride) {
        row[k] = ZERO;
        if (k < count) row[k] = *from;
    }
}

// Stores `count` elements, from register `first` on.
INLINE void store_row(global T *to, long stride, int count, const ACC *row, const int first) {
    UNROLL for (int k = 0; k < WIDTH; k++, to += stride) {
        if (k < count) *to = row[(first + k) % WIDTH];
    }
}

// The panel's status, where `bad` is its first bad column, or WIDTH.
INLINE void report_panel(const Panel *p, Seat seat, global uint *status, int first, int bad) {
    status += PLACE(p->status, seat.member, 0, 0);
    report(status, p->first + first, false);
    if (bad < WIDTH) report(status, p->first + bad, true);
}
