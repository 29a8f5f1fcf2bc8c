// Substitution on a CPU: one work-item solves a whole system, WORK entries at a time.

// The next part of `all`, of at most `size`, when `done` are behind.
INLINE Span next_part(Span all, long done, long size, bool forward) {
    Span part;
    part.first = forward ? all.first + done : max(all.end - done - size, all.first);
    part.end = forward ? min(all.first + done + size, all.end) : all.end - done;
    return part;
}

// What of `all` lies below `part`, or above it.
INLINE Span beside(Span all, Span part, bool below) {
    if (below) all.first = part.end; else all.end = part.first;
    return all;
}

// Solves a few rows, given their products with all earlier entries.
INLINE void solve_part(const Solve *g, global const T *a, global T *x, Span part, bool forward, ACC *sums) {
    const int count = part.end - part.first;
    for (int step = 0; step < count; step++) {
        const long col = forward ? part.first + step : part.end - 1 - step;
        const ACC rest = widen(x[col * g->x.step]) - conjugate_if(g->conjugate, sums[col - part.first]);
        const ACC value = solved(rest, prepare(conjugate_if(g->conjugate, element(&g->a, a, col, col))));
        x[col * g->x.step] = narrow(value);
        const Span rows = around(part, col, g->a.above, g->a.below), pivot = {col, col + 1};
        FOR_REST(row, rows, pivot) {
            ACC *sum = sums + (row - part.first);
            *sum = multiply_add(element(&g->a, a, row, col), conjugate_if(g->conjugate, value), *sum);
        }
    }
}

#if BY_ROWS
INLINE void solve(const Solve *g, global const T *a, global T *x, Span all, bool forward) {
    for (long done = 0; done < all.end; done += WORK) {
        const Span part = next_part(all, done, WORK, forward), known = beside(all, part, !forward);
        ACC sums[WORK];
        if (part.end - part.first == WORK) {
            sum_rows(&g->a, a, &g->x, x, part.first, WORK, known, sums);
        } else {
            for (long row = part.first; row < part.end; row++) sum_rows(&g->a, a, &g->x, x, row, 1, known, sums + (row - part.first));
        }
        solve_part(g, a, x, part, forward, sums);
    }
}
#else
INLINE void add_all_columns(const Solve *g, global const T *a, global const T *x, Span rows, Span cols, ACC *sums) {
    long col = cols.first;
    for (; col + WORK <= cols.end; col += WORK) add_columns(&g->a, a, &g->x, x, rows, col, WORK, sums);
    for (; col < cols.end; col++) add_columns(&g->a, a, &g->x, x, rows, col, 1, sums);
}

// Adds BLOCK_TERMS columns, which are first summed among themselves.
INLINE void add_block(const Solve *g, global const T *a, global const T *x, Span rows, long first, ACC *sums) {
    ACC block[MOST_ROWS] __attribute__((aligned(64)));
    for (int index = 0; index < rows.end - rows.first; index++) block[index] = ZERO;
    for (long col = first; col < first + BLOCK_TERMS; col += WORK) add_columns(&g->a, a, &g->x, x, rows, col, WORK, block);
    for (int index = 0; index < rows.end - rows.first; index++) sums[index] += block[index];
}

INLINE void solve(const Solve *g, global const T *a, global T *x, Span all, bool forward) {
    ACC sums[MOST_ROWS] __attribute__((aligned(64)));
    for (long done = 0; done < all.end; done += MOST_ROWS) {
        const Span tile = next_part(all, done, MOST_ROWS, forward);
        for (long row = tile.first; row < tile.end; row++) sums[row - tile.first] = ZERO;
        // The entries that are solved, but not yet in the sums of the rows that remain.
        Span rows = tile;
        Span fresh = around(beside(all, tile, !forward), forward ? tile.first : tile.end - 1, g->a.below, g->a.above);
        for (; fresh.end - fresh.first >= BLOCK_TERMS; fresh.first += BLOCK_TERMS) add_block(g, a, x, tile, fresh.first, sums);
        while (rows.first < rows.end) {
            add_all_columns(g, a, x, rows, fresh, sums + (rows.first - tile.first));
            fresh = next_part(rows, 0, WORK, forward);
            solve_part(g, a, x, fresh, forward, sums + (fresh.first - tile.first));
            rows = beside(rows, fresh, forward);
        }
    }
}
#endif

CPU_KERNEL trsv_cpu_substitute(SOLVE_ARGUMENTS) {
    const long member = get_group_id(0);
    const Span all = {0, g.order};
    solve(&g, a + MEMBER(g.a, member), x + MEMBER(g.x, member), all, g.a.above == 0);
}
