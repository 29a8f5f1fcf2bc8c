// Householder QR of a panel. A work-item holds ROWS rows of one column, every CHUNKS-th, so the
// products of a reflector with all columns are sums within work-items, and then over a column's chunks.
//
// A tall panel is its square head and its body, B. With B = Q S for any orthonormal Q, the head
// stacked on S has the panel's own R and scales, and Q times its reflectors' bodies are the panel's.
// So parts of the body are reduced to triangles, these are stacked and factored in turn, and each
// part then expands its piece of the result. No part waits for another, but for CHAINED ones, which
// factor one stack together.

#define CHUNKS (TEAM / WIDTH)
#define HELD (CHUNKS * ROWS)
// The registers that may hold a row of the head.
#define HEAD_ROWS MIN((WIDTH + CHUNKS - 1) / CHUNKS, ROWS)

// Neighbours share few columns, so their accesses coalesce, and whole warps rest as columns are finished.
// They come in pairs, which local memory serves together.
#define COLUMN_OF(seat) (seat.lane % 2 + seat.lane / (2 * CHUNKS) * 2)
#define CHUNK_OF(seat) (seat.lane / 2 % CHUNKS)

typedef struct {
    // `top` has a triangle for each part; `head` of the rows to factor are there too, before the body's.
    Strides top, body, tau;
    long batch;
    int rows, cols, head, parts;
} Stack;

typedef struct {
    // Two of each in turn, which saves a barrier. The chunks of a vector start in different banks.
    ACC vector[2][CHUNKS][ROWS + 16 / ACC_BYTES] ALIGNED, row[2][WIDTH];
    ACC sums[1 + CHAINED][WIDTH][CHUNKS] ALIGNED;
    int exponents[2][CHUNKS] ALIGNED;
} Shared;

INLINE ACC dot_with(const ACC *vector, const ACC *x) {
    ACC sums[4] = {ZERO, ZERO, ZERO, ZERO};
    UNROLL for (int i = 0; i < ROWS; i++) sums[i % 4] = multiply_add(conjugate(vector[i]), x[i], sums[i % 4]);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

INLINE ACC total(local const ACC *chunks) {
    ACC sums[2] = {chunks[0], CHUNKS > 1 ? chunks[1 % CHUNKS] : ZERO};
    UNROLL for (int chunk = 2; chunk < CHUNKS; chunk++) sums[chunk % 2] += chunks[chunk];
    return sums[0] + sums[1];
}

// Moves the pointers to the part's rows, and gives their number.
#define ENTER_PART(s, seat) ( \
    top += PLACE(s.top, seat.member, CHAINED ? 0 : seat.part * s.cols, 0), \
    body += PLACE(s.body, seat.member, seat.part * HELD - s.head, 0), \
    tau += PLACE(s.tau, seat.member, CHAINED ? 0 : seat.part * s.cols, 0), \
    seat.is_present ? min(s.rows - seat.part * HELD, HELD) : 0)
#define TOP(i, j) top[(i) * s.top.row + (j) * s.top.col]
#define BODY(i, j) body[(i) * s.body.row + (j) * s.body.col]
#define EACH_OWN_ROW(i, row, in_body, stride) \
    global T *in_body = &BODY(chunk, col); \
    UNROLL for (int i = 0, row = chunk; i < ROWS; i++, row += CHUNKS, in_body += CHUNKS * (stride))

#if !EXPANDS
#if CHAINED
// Adds up all parts' sums for column `j`, each of which comes with its exponent, and gives the
// greatest of those. The diagonal's row is posted after them.
INLINE int gather(local Shared *shared, global Board *board, int parts, Seat seat, int j, int exponent) {
    enum { AT_ONCE = 4 };
    const int chunk = CHUNK_OF(seat), own = COLUMN_OF(seat), col = max(own, j);
    board += (seat.member * WIDTH + j) * (parts + 1) * WIDTH * WORDS;
    if (own >= j && chunk == 0) {
        post_tagged(board, seat.part * WIDTH + col, total(shared->sums[0][col]), exponent + BIAS);
        if (seat.part == 0) post(board, parts * WIDTH + col, shared->row[j & 1][col]);
    }
    ACC sum = ZERO, values[AT_ONCE + 1];
    ROLLED for (int first = 0; first < parts; first += AT_ONCE * CHUNKS) {
        long indices[AT_ONCE + 1];
        uint tags[AT_ONCE + 1];
        UNROLL for (int i = 0; i < AT_ONCE; i++) indices[i] = min(first + i * CHUNKS + chunk, parts - 1) * WIDTH + col;
        indices[AT_ONCE] = parts * WIDTH + col;
        await_each(board, indices, AT_ONCE + 1, true, values, tags);
        const int before = exponent;
        UNROLL for (int i = 0; i < AT_ONCE; i++) exponent = max(exponent, (int)tags[i] - BIAS);
        // A warp has every chunk, and so has heard from every part.
        exponent = warp_max(exponent);
        const int power = col == j ? 2 : 1;
        sum *= power_of_two(power * (before - exponent));
        UNROLL for (int i = 0; i < AT_ONCE; i++) {
            if (first + i * CHUNKS + chunk < parts) sum += values[i] * power_of_two(power * ((int)tags[i] - BIAS - exponent));
        }
    }
    shared->sums[1][own][chunk] = sum;
    if (own >= j && chunk == 0 && seat.part > 0) shared->row[j & 1][col] = values[AT_ONCE];
    barrier(CLK_LOCAL_MEM_FENCE);
    return exponent;
}
#else
typedef ulong Board;
#endif

TEAM_KERNEL qr_panel(const Stack s, global T *top, global T *body, global T *tau, global Board *board) {
    local Shared all[TEAMS] ALIGNED;
    const Seat seat = find_seat(s.batch, s.parts);
    local Shared *const shared = all + seat.team;
    const int col = COLUMN_OF(seat), chunk = CHUNK_OF(seat);
    const int part_rows = ENTER_PART(s, seat), rows = col < s.cols ? part_rows : 0;
    const bool leads = !CHAINED || seat.part == 0;
    const int head = leads ? s.head : 0;

    ACC x[ROWS], v[ROWS];
    EACH_OWN_ROW(i, row, from, s.body.row) {
        global const T *const element = i < HEAD_ROWS && row < head ? &TOP(row, col) : from;
        x[i] = ZERO;
        if (row < rows) x[i] = *element;
    }

    // What turns the column into its reflector, once that is known.
    ACC finish = ZERO;
    global T *in_r = &TOP(0, col);
    ROLLED for (int j = 0; j < s.cols; j++, in_r += s.top.row) {
        local ACC *const vector = shared->vector[j & 1][chunk];
        const bool has_diagonal = leads && chunk == j % CHUNKS;
        if (has_diagonal && col >= j) {
            // By a mask, since a compiler would turn a comparison into an index, which registers do not have.
            const uint mask = 1u << j / CHUNKS;
            ACC taken = ZERO;
            UNROLL for (int i = 0; i < HEAD_ROWS; i++) {
                taken = mask >> i & 1 ? x[i] : taken;
                x[i] = mask >> i & 1 ? ZERO : x[i];
            }
            shared->row[j & 1][col] = taken;
        }
        // Each chunk of the column is scaled to about 1, so that no square overflows or is lost.
        if (col == j) {
            uint sizes[4] = {0, 0, 0, 0};
            UNROLL for (int i = 0; i < ROWS; i++) sizes[i % 4] = max(sizes[i % 4], rough_size(x[i]));
            const int exponent = exponent_of_rough(max(max(sizes[0], sizes[1]), max(sizes[2], sizes[3])));
            shared->exponents[j & 1][chunk] = exponent;
            UNROLL for (int i = 0; i < ROWS; i++) vector[i] = x[i] *= power_of_two(-exponent);
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        const int own_exponent = shared->exponents[j & 1][chunk];
        int exponent = exponent_of_rough(leads ? rough_size(shared->row[j & 1][j]) : 0);
        UNROLL for (int other = 0; other < CHUNKS; other++) exponent = max(exponent, shared->exponents[j & 1][other]);
        if (col >= j) {
            UNROLL for (int i = 0; i < ROWS; i++) v[i] = vector[i];
            shared->sums[0][col][chunk] = dot_with(v, x) * power_of_two((own_exponent - exponent) * (col == j ? 2 : 1));
        }
        barrier(CLK_LOCAL_MEM_FENCE);
#if CHAINED
        exponent = gather(shared, board, s.parts, seat, j, exponent);
#endif

        ACC r = ZERO;
        if (col >= j) {
            const ACC old = shared->row[j & 1][col], product = total(shared->sums[CHAINED][col]);
            const Reflector h = reflector(shared->row[j & 1][j] * power_of_two(-exponent), real_part(total(shared->sums[CHAINED][j])));
            const ACC change = -scale(conjugate(h.tau), multiply_add(conjugate(h.inverse), product, old));
            finish = h.inverse * power_of_two(own_exponent - exponent);
            r = col == j ? from_real(h.beta * power_of_two(exponent)) : old + change;
            if (col == j && has_diagonal && j < rows) tau[j * s.tau.row] = h.tau;
            if (col > j) {
                const ACC factor = scale(finish, change);
                UNROLL for (int i = 0; i < ROWS; i++) x[i] = multiply_add(factor, vector[i], x[i]);
            }
        }
        if (has_diagonal && j < rows && (col >= j || s.head == 0)) *in_r = r;
    }

    EACH_OWN_ROW(i, row, to, afresh(s.body.row, s.parts)) {
        global T *const element = i < HEAD_ROWS && row < head ? &TOP(row, col) : to;
        if (row < rows && (i >= HEAD_ROWS || row > col || !leads)) *element = scale(finish, x[i]);
    }
}
#else
#define SHARE ((HELD + TEAM - 1) / TEAM)

// Replaces a part's reflectors by their product with its piece of `top`, which has zeros below it.
TEAM_KERNEL qr_panel(const Stack s, global const T *top, global T *body, global const T *tau, global ulong *unused) {
    local Shared all[TEAMS] ALIGNED;
    const Seat seat = find_seat(s.batch, s.parts);
    local Shared *const shared = all + seat.team;
    const int col = COLUMN_OF(seat), chunk = CHUNK_OF(seat);
    const int rows = ENTER_PART(s, seat), reflectors = min(rows, s.cols);
    // Unless a triangle straddled two parts, the piece is a triangle too, and later reflectors miss a column.
    const int last = HELD % s.cols == 0 ? col : WIDTH;

    ACC x[ROWS], v[ROWS];
    UNROLL for (int i = 0, row = chunk; i < ROWS; i++, row += CHUNKS) {
        x[i] = ZERO;
        if (i < HEAD_ROWS && row < reflectors && col < s.cols) x[i] = TOP(row, col);
    }

    // Each step loads the next one's reflector; the first finds the identity.
    ACC ahead[SHARE], tau_ahead = ZERO;
    UNROLL for (int i = 0; i < SHARE; i++) ahead[i] = ZERO;
    ROLLED for (int j = s.cols - 1; j >= -1; j--) {
        const ACC own_tau = tau_ahead;
        const bool exists = j >= 0 && j < reflectors;
        tau_ahead = exists ? tau[j * s.tau.row] : ZERO;
        UNROLL for (int i = 0; i < SHARE; i++) {
            const int row = i * TEAM + seat.lane;
            if (row < HELD) shared->vector[j & 1][row % CHUNKS][row / CHUNKS] = ahead[i];
            ahead[i] = exists && row > j && row < rows ? BODY(row, j) : from_real(row == j);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (j < last) {
            UNROLL for (int i = 0; i < ROWS; i++) v[i] = shared->vector[j & 1][chunk][i];
            shared->sums[0][col][chunk] = dot_with(v, x);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (j < last) {
            const ACC factor = -scale(own_tau, total(shared->sums[0][col]));
            UNROLL for (int i = 0; i < ROWS; i++) x[i] = multiply_add(factor, shared->vector[j & 1][chunk][i], x[i]);
        }
    }

    barrier(CLK_GLOBAL_MEM_FENCE);
    EACH_OWN_ROW(i, row, to, s.body.row) {
        if (row < rows && col < s.cols) *to = x[i];
    }
}
#endif
