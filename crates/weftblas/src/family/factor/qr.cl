// Householder QR of a panel. A work-item holds ROWS rows of one column, so the products of a
// reflector with all columns are sums within work-items, and then over the CHUNKS down a column.
//
// A tall panel is its square head and its body, B. With B = Q S for any orthonormal Q, the head
// stacked on S has the panel's own R and scales, and Q times its reflectors' bodies are the panel's.
// So parts of the body are reduced to triangles, these are stacked and factored in turn, and each
// part then expands its piece of the result. No part waits for another.

#define CHUNKS (TEAM / WIDTH)
#define HELD (CHUNKS * ROWS)

typedef struct {
    // `top` has a triangle for each part; `head` of the rows to factor are there too, before the body's.
    Strides top, body, tau;
    long batch;
    int rows, cols, head, parts;
} Stack;

typedef struct {
    // Two of each in turn, which saves a barrier.
    ACC vector[2][HELD], row[2][WIDTH];
    ACC sums[CHUNKS][WIDTH];
    int exponents[2][CHUNKS];
} Shared;

INLINE ACC dot_with(local const ACC *vector, const ACC *x) {
    ACC sums[4] = {ZERO, ZERO, ZERO, ZERO};
    UNROLL for (int i = 0; i < ROWS; i++) sums[i % 4] = multiply_add(conjugate(vector[i]), x[i], sums[i % 4]);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

INLINE ACC total(local const Shared *shared, int col) {
    ACC sum = shared->sums[0][col];
    UNROLL for (int chunk = 1; chunk < CHUNKS; chunk++) sum += shared->sums[chunk][col];
    return sum;
}

// Moves the pointers to the seat's own part, and gives its rows.
#define ENTER_PART(s, seat) ( \
    top += PLACE(s.top, seat.member, seat.part * s.cols, 0), \
    body += PLACE(s.body, seat.member, seat.part * HELD - s.head, 0), \
    tau += PLACE(s.tau, seat.member, seat.part * s.cols, 0), \
    seat.is_present ? min(s.rows - seat.part * HELD, HELD) : 0)
#define TOP(i, j) top[(i) * s.top.row + (j) * s.top.col]
#define BODY(i, j) body[(i) * s.body.row + (j) * s.body.col]

#if !EXPANDS
TEAM_KERNEL qr_panel(const Stack s, global T *top, global T *body, global T *tau) {
    local Shared all[TEAMS] ALIGNED;
    const Seat seat = find_seat(s.batch, s.parts);
    local Shared *const shared = all + seat.team;
    const int col = seat.lane % WIDTH, chunk = seat.lane / WIDTH, first = chunk * ROWS;
    const int part_rows = ENTER_PART(s, seat), rows = col < s.cols ? part_rows : 0;

    ACC x[ROWS];
    UNROLL for (int i = 0; i < ROWS; i++) {
        const int row = first + i;
        x[i] = row >= rows ? ZERO : *(row < s.head ? &TOP(row, col) : &BODY(row, col));
    }

    // What turns the column into its reflector, once that is known.
    ACC finish = ZERO;
    ROLLED for (int j = 0; j < s.cols; j++) {
        local ACC *const vector = shared->vector[j % 2] + first;
        const bool has_diagonal = chunk == j / ROWS;
        if (has_diagonal && col >= j) {
            ACC taken = ZERO;
            UNROLL for (int i = 0; i < ROWS; i++) {
                taken = i == j % ROWS ? x[i] : taken;
                x[i] = i == j % ROWS ? ZERO : x[i];
            }
            shared->row[j % 2][col] = taken;
        }
        // Each chunk of the column is scaled to about 1, so that no square overflows or is lost.
        if (col == j) {
            REAL sizes[4] = {0, 0, 0, 0};
            UNROLL for (int i = 0; i < ROWS; i++) sizes[i % 4] = fmax(sizes[i % 4], larger_part(x[i]));
            const int exponent = exponent_of(fmax(fmax(sizes[0], sizes[1]), fmax(sizes[2], sizes[3])));
            shared->exponents[j % 2][chunk] = exponent;
            UNROLL for (int i = 0; i < ROWS; i++) vector[i] = x[i] *= power_of_two(-exponent);
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        const ACC alpha = shared->row[j % 2][j];
        int exponent = exponent_of(larger_part(alpha));
        UNROLL for (int other = 0; other < CHUNKS; other++) exponent = max(exponent, shared->exponents[j % 2][other]);
        const REAL share = power_of_two(shared->exponents[j % 2][chunk] - exponent);
        shared->sums[chunk][col] = dot_with(vector, x) * (col == j ? share * share : share);
        barrier(CLK_LOCAL_MEM_FENCE);

        const Reflector h = reflector(alpha * power_of_two(-exponent), real_part(total(shared, j)));
        ACC r = ZERO;
        if (col == j) {
            finish = h.inverse * share;
            r = from_real(h.beta * power_of_two(exponent));
        } else if (col > j) {
            const ACC old = shared->row[j % 2][col];
            const ACC change = -scale(conjugate(h.tau), multiply_add(conjugate(h.inverse), total(shared, col), old));
            const ACC factor = scale(h.inverse * share, change);
            UNROLL for (int i = 0; i < ROWS; i++) x[i] = multiply_add(factor, vector[i], x[i]);
            r = old + change;
        }
        if (has_diagonal && j < rows) {
            if (col >= j || s.head == 0) TOP(j, col) = r;
            if (col == j) tau[j * s.tau.row] = h.tau;
        }
    }

    global T *in_top = &TOP(first, col), *in_body = &BODY(first, col);
    UNROLL for (int i = 0; i < ROWS; i++, in_top += afresh(s.top.row, s.parts), in_body += afresh(s.body.row, s.parts)) {
        if (first + i > col && first + i < rows) *(first + i < s.head ? in_top : in_body) = scale(finish, x[i]);
    }
}
#else
#define SHARE ((HELD + TEAM - 1) / TEAM)

// Replaces a part's reflectors by their product with its piece of `top`, which has zeros below it.
TEAM_KERNEL qr_panel(const Stack s, global const T *top, global T *body, global const T *tau) {
    local Shared all[TEAMS] ALIGNED;
    const Seat seat = find_seat(s.batch, s.parts);
    local Shared *const shared = all + seat.team;
    const int col = seat.lane % WIDTH, chunk = seat.lane / WIDTH, first = chunk * ROWS;
    const int rows = ENTER_PART(s, seat), reflectors = min(rows, s.cols);

    ACC x[ROWS];
    UNROLL for (int i = 0; i < ROWS; i++) x[i] = first + i < reflectors && col < s.cols ? TOP(first + i, col) : ZERO;

    // Each step loads the next one's reflector; the first finds the identity.
    ACC ahead[SHARE], tau_ahead = ZERO;
    UNROLL for (int i = 0; i < SHARE; i++) ahead[i] = ZERO;
    ROLLED for (int j = s.cols - 1; j >= -1; j--) {
        local ACC *const vector = shared->vector[j & 1];
        const ACC own_tau = tau_ahead;
        const bool exists = j >= 0 && j < reflectors;
        tau_ahead = exists ? tau[j * s.tau.row] : ZERO;
        UNROLL for (int i = 0; i < SHARE; i++) {
            const int row = i * TEAM + seat.lane;
            if (row < HELD) vector[row] = ahead[i];
            ahead[i] = exists && row > j && row < rows ? BODY(row, j) : from_real(row == j);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        shared->sums[chunk][col] = dot_with(vector + first, x);
        barrier(CLK_LOCAL_MEM_FENCE);
        const ACC factor = -scale(own_tau, total(shared, col));
        UNROLL for (int i = 0; i < ROWS; i++) x[i] = multiply_add(factor, vector[first + i], x[i]);
    }

    barrier(CLK_GLOBAL_MEM_FENCE);
    UNROLL for (int i = 0; i < ROWS; i++) {
        if (first + i < rows && col < s.cols) BODY(first + i, col) = x[i];
    }
}
#endif
