// The three methods for CPUs: a work-group is one work-item, which stands for a core. It factors a
// copy of the panel in its own scratch memory, whose columns are whole vectors, filled with zeros.

enum { PER_VECTOR = LANES / PARTS };

typedef struct {
    global ACC *columns;
    // The column that updates the others, with zeros above it so that any vector can take part.
    global ACC *update;
    long pitch;
    int rows, cols;
} Copy;

#define COLUMN(copy, j) ((copy)->columns + (j) * (copy)->pitch)

// Makes the rows of column `j` from `top` down the update.
INLINE void take_update(const Copy *copy, int j, int top) {
    const global Lanes *from = (global const Lanes *)COLUMN(copy, j);
    for (long i = top / PER_VECTOR; i < copy->pitch / PER_VECTOR; i++) ((global Lanes *)copy->update)[i] = from[i];
    for (int i = top / PER_VECTOR * PER_VECTOR; i < top; i++) copy->update[i] = ZERO;
}

INLINE void add_update(const Copy *copy, int k, int top, ACC factor) {
    global Lanes *to = (global Lanes *)COLUMN(copy, k);
    global const Lanes *update = (global const Lanes *)copy->update;
    _Pragma("unroll 4") for (long i = top / PER_VECTOR; i < copy->pitch / PER_VECTOR; i++) to[i] += scale_lanes(factor, update[i]);
}

INLINE void scale_column(const Copy *copy, int j, int top, ACC factor) {
    global ACC *column = COLUMN(copy, j);
    long i = top;
    for (; i % PER_VECTOR != 0; i++) column[i] = scale(factor, column[i]);
    for (i /= PER_VECTOR; i < copy->pitch / PER_VECTOR; i++) ((global Lanes *)column)[i] = scale_lanes(factor, ((global Lanes *)column)[i]);
}

typedef union { Lanes all; REAL at[LANES]; } Split;

// The greatest size in column `j` from row `top` down. A NaN is passed over.
INLINE REAL greatest(const Copy *copy, int j, int top) {
    global const ACC *column = COLUMN(copy, j);
    REAL size = 0;
    long i = top;
    for (; i % PER_VECTOR != 0; i++) size = fmax(size, fabs(real_part(column[i])) + fabs(imaginary_part(column[i])));
    Split sizes = {(Lanes)(0)};
    for (i /= PER_VECTOR; i < copy->pitch / PER_VECTOR; i++) {
        Lanes next = fabs(((global const Lanes *)column)[i]);
#if IS_COMPLEX
        next += exchange_parts(next);
#endif
        sizes.all = next > sizes.all ? next : sizes.all;
    }
    UNROLL for (int lane = 0; lane < LANES; lane++) size = fmax(size, sizes.at[lane]);
    return size;
}

#if METHOD == CHOLESKY
typedef T Side;

INLINE void factor(const Copy *copy, int first, global Side *side, long stride, global uint *status) {
    for (int j = 0; j < copy->cols; j++) {
        const REAL pivot = real_part(COLUMN(copy, j)[j]), root = pivot > 0 ? sqrt(pivot) : pivot;
        report(status, first + j, !(pivot > 0));
        COLUMN(copy, j)[j] = from_real(root);
        scale_column(copy, j, j + 1, from_real(pivot > 0 ? 1 / root : 0));
        for (int k = j + 1; k < copy->cols; k++) {
            // Rows above `k` are never written back, so the column itself can update.
            const Copy own = {copy->columns, COLUMN(copy, j), copy->pitch};
            add_update(&own, k, k, -conjugate(own.update[k]));
        }
    }
}
#elif METHOD == LU
typedef uint Side;

INLINE void factor(const Copy *copy, int first, global Side *pivots, long stride, global uint *status) {
    for (int j = 0; j < min(copy->rows, copy->cols); j++) {
        global ACC *column = COLUMN(copy, j);
        const REAL size = greatest(copy, j, j);
        int place = j;
        while (place < copy->rows - 1 && pivot_size(column[place]) < size) place++;
        for (int k = 0; k < copy->cols; k++) {
            const ACC moved = COLUMN(copy, k)[place];
            COLUMN(copy, k)[place] = COLUMN(copy, k)[j];
            COLUMN(copy, k)[j] = moved;
        }
        pivots[j * stride] = first + place;
        report(status, first + j, is_zero(column[j]));
        const Pivot pivot = prepare(is_zero(column[j]) ? ONE : column[j]);
        for (int i = j + 1; i < copy->rows; i++) column[i] = divide(column[i], pivot);
        take_update(copy, j, j + 1);
        for (int k = j + 1; k < copy->cols; k++) add_update(copy, k, j + 1, -COLUMN(copy, k)[j]);
    }
}
#else
typedef T Side;

// The conjugate of the update times column `k`. Blocks keep a long sum's error near a short one's.
INLINE ACC dot_with_update(const Copy *copy, int k, int top) {
    global const Lanes *column = (global const Lanes *)COLUMN(copy, k), *update = (global const Lanes *)copy->update;
    const long end = copy->pitch / PER_VECTOR;
    Split straight = {(Lanes)(0)}, crossed = {(Lanes)(0)};
    for (long start = top / PER_VECTOR; start < end; start += 64) {
        Lanes block = 0, crossed_block = 0;
        for (long i = start; i < min(start + 64, end); i++) {
            block += update[i] * column[i];
#if IS_COMPLEX
            crossed_block += update[i] * exchange_parts(column[i]);
#endif
        }
        straight.all += block;
        crossed.all += crossed_block;
    }
    ACC sum = ZERO;
    UNROLL for (int lane = 0; lane < LANES; lane++) {
        sum += from_real(straight.at[lane]);
#if IS_COMPLEX
        sum.y += lane % 2 ? -crossed.at[lane] : crossed.at[lane];
#endif
    }
    return sum;
}

INLINE void factor(const Copy *copy, int first, global Side *tau, long stride, global uint *status) {
    for (int j = 0; j < min(copy->rows, copy->cols); j++) {
        global ACC *column = COLUMN(copy, j);
        // Scaled to about 1, so that no square overflows or is lost.
        const int exponent = exponent_of(greatest(copy, j, j));
        scale_column(copy, j, j, from_real(power_of_two(-exponent)));
        take_update(copy, j, j + 1);
        const ACC alpha = column[j];
        column[j] = ZERO;
        const Reflector h = reflector(alpha, real_part(dot_with_update(copy, j, j + 1)));
        scale_column(copy, j, j + 1, h.inverse);
        column[j] = ONE;
        take_update(copy, j, j);
        for (int k = j + 1; k < copy->cols; k++) add_update(copy, k, j, -scale(conjugate(h.tau), dot_with_update(copy, k, j)));
        column[j] = from_real(h.beta * power_of_two(exponent));
        tau[j * stride] = h.tau;
    }
}
#endif

// Copies rows `top` to `end` one way or the other, along the shorter stride. Of Cholesky's
// diagonal block only the lower triangle exists.
INLINE void move_rows(const Copy *copy, global T *a, const Strides *at, int top, int end, const bool reads) {
    const bool by_rows = abs(at->col) < abs(at->row);
    for (int line = by_rows ? top : 0; line < (by_rows ? end : copy->cols); line++) {
        const bool is_cut = METHOD == CHOLESKY;
        const int start = by_rows ? 0 : is_cut ? max(top, line) : top;
        const int stop = !by_rows ? end : is_cut ? min(copy->cols, line + 1) : copy->cols;
        global T *outer = a + line * (by_rows ? at->row : at->col);
        global ACC *inner = by_rows ? copy->columns + line : COLUMN(copy, line);
        const long outer_stride = by_rows ? at->col : at->row, inner_stride = by_rows ? copy->pitch : 1;
        int i = start;
        for (; outer_stride == 1 && inner_stride == 1 && i + PER_VECTOR <= stop; i += PER_VECTOR) {
            if (reads) store_lanes(inner + i, load_lanes(outer + i, DTYPE), DTYPE);
            else store_lanes(outer + i, load_lanes(inner + i, DTYPE), DTYPE);
        }
        for (; i < stop; i++) {
            if (reads) inner[i * inner_stride] = outer[i * outer_stride];
            else outer[i * outer_stride] = inner[i * inner_stride];
        }
    }
}

// `vectors` are those of one column of the copy.
kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void cpu_panel(const Panel p, global T *a, global Side *side, global uint *status, global Lanes *scratch, const long vectors) {
    global Lanes *const own = scratch + get_group_id(0) * (p.cols + 1) * vectors;
    const Copy copy = {(global ACC *)(own + vectors), (global ACC *)own, vectors * PER_VECTOR, p.rows, p.cols};
    const long start = p.batch * get_group_id(0) / get_num_groups(0), end = p.batch * (get_group_id(0) + 1) / get_num_groups(0);
    for (long member = start; member < end; member++) {
        for (int j = 0; j < p.cols; j++) {
            global Lanes *column = (global Lanes *)COLUMN(&copy, j);
            for (long i = p.rows / PER_VECTOR; i < vectors; i++) column[i] = 0;
            if (METHOD == CHOLESKY) column[j / PER_VECTOR] = 0;
        }
        global T *const panel = a + PLACE(p.a, member, 0, 0);
        global Side *const beside = side + PLACE(p.side, member, 0, 0);
        move_rows(&copy, panel, &p.a, 0, p.rows, true);
        factor(&copy, p.first, beside, p.side.row, status + PLACE(p.status, member, 0, 0));
        move_rows(&copy, panel, &p.a, METHOD == CHOLESKY ? p.cols : 0, p.rows, false);
#if METHOD == CHOLESKY
        move_rows(&copy, beside, &p.side, 0, p.cols, false);
#endif
    }
}
