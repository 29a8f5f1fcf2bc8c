// Loads and sums for kernels that have many work-items in a group: TEAMS teams of LANES each.

#define TEAMS (THREADS / LANES)
#define GROUP_KERNEL kernel MANY_REGISTERS __attribute__((reqd_work_group_size(THREADS, 1, 1))) void

// Where a team lies down a column, each work-item has OWN of its rows, in runs.
#define OWN (VW * WORK)
#define OWN_ROW(lane, i) (((i) / RUN_LENGTH * LANES + (lane)) * RUN_LENGTH + (i) % RUN_LENGTH)

typedef PASTE(T_, RUN_LENGTH) RunBits;
typedef HELD_RUN(T, RUN_LENGTH) Run;
#define RUN_BITS(run) JOINED(T, RUN_LENGTH, run)
#define SET_RUN(run, bits) SPLIT(T, RUN_LENGTH, run, bits)

// Oclgrind cannot load a kernel that has a constant of 128 bits, so there this is computed.
#define ZERO_RUN(not_zero) ((RunBits)(SIMULATED && (not_zero) == 0))

INLINE RunBits load_run(global const T *first) { return *(global const RunBits *)first; }

// For elements that nobody reads again.
INLINE RunBits stream_run(global const T *first) {
#if BYPASS && RUN_LENGTH * T_BYTES == 16
    union { uint words[4]; RunBits run; } loaded;
    asm volatile("ld.global.nc.L1::no_allocate.L2::256B.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(loaded.words[0]), "=r"(loaded.words[1]), "=r"(loaded.words[2]), "=r"(loaded.words[3])
                 : "l"(first));
    return loaded.run;
#else
    return load_run(first);
#endif
}

// A table in local memory holds a line of `sums` parts for each of `sharers` work-items.
#define TABLE_SIZE(sums, sharers) (((sums) + 1) * (sharers))
#define PART(table, sums, sharer, sum) (table)[(sharer) * ((sums) + 1) + (sum)]
#define FOLDED_LINES(sums, sharers) MAX(MIN(THREADS / (sums), MIN((sharers) / 8, 16)), 1)

INLINE ACC add_lines(local const ACC *table, const int sums, int sum, int first, const int step, const int count) {
    ACC total = PART(table, sums, first, sum);
    _Pragma("unroll 16") for (int line = 1; line < count; line++) total += PART(table, sums, first + line * step, sum);
    return total;
}

// Waits for the table, and shortens it if there are work-items to spare. All must call it.
INLINE void fold(local ACC *table, const int sums, const int sharers) {
    const int lines = FOLDED_LINES(sums, sharers), item = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lines == 1) return;
    if (item < lines * sums) {
        PART(table, sums, item / sums, item % sums) = add_lines(table, sums, item % sums, item / sums, lines, sharers / lines);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE ACC folded_total(local const ACC *table, const int sums, const int sharers, int sum) {
    const int lines = FOLDED_LINES(sums, sharers);
    return add_lines(table, sums, sum, 0, 1, lines == 1 ? sharers : lines);
}
