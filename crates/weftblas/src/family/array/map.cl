// output = operation(a, b, c), element by element. DENSE and TURNED have a bit for each operand.

typedef struct {
    Walk walk;
    ulong constants[3][2];
    uint operation, chunk;
} Arguments;

#define BUFFERS global uchar *output, global const uchar *memory_1, global const uchar *memory_2, global const uchar *memory_3
#define HAS(mask, operand) ((mask) >> (operand) & 1)
#define IS_CONSTANT(operand) (FORM(p.walk, operand) & CONSTANT)
#define CONSTANT_OF(operand) decode(FORM(p.walk, operand), (Bits)(p.constants[operand - 1][0], p.constants[operand - 1][1]))
#define INPUT(operand, at) (IS_CONSTANT(operand) ? CONSTANT_OF(operand) : load(memory_##operand, FORM(p.walk, operand), at))

#if ON_CPU
// A work-item takes `chunk` elements, row by row. A dense operand has a stride of 1 along a row.
kernel void map(const Arguments p, BUFFERS) {
    uint index = get_group_id(0) * p.chunk;
    const uint end = min(index + p.chunk, p.walk.count);
    while (index < end) {
        const Place place = locate(&p.walk, index);
        const int length = min(end - index, p.walk.axes[0].by.extent - place.inner);
#define STRIDE(operand) (HAS(DENSE, operand) ? 1 : p.walk.axes[0].strides[operand])
#define AT(operand) (place.at[operand] + i * STRIDE(operand))
#define LANES_OF(operand) (IS_CONSTANT(operand) ? (W)CONSTANT_OF(operand) \
    : load_lanes(memory_##operand, FORM(p.walk, operand), AT(operand), STRIDE(operand), length - i))
        for (int i = 0; i < length; i += LANES) {
            const W result = apply(p.operation, LANES_OF(1), LANES_OF(2), LANES_OF(3));
            store_lanes(output, FORM(p.walk, 0), AT(0), STRIDE(0), length - i, result);
        }
        index += length;
    }
}

#elif TURNED
// A work-group takes a square of `row`, along which the output is contiguous, and `column`, along
// which the turned inputs are. Those pass through local memory, so that all accesses coalesce.
#define TURNS (SIDE * SIDE / THREADS)
#define SLOT(operand) ((operand > 1 && HAS(TURNED, 1)) + (operand > 2 && HAS(TURNED, 2)))

kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))
void map(const Arguments p, BUFFERS, const Line row, const Line column) {
    local V squares[HAS(TURNED, 1) + HAS(TURNED, 2) + HAS(TURNED, 3)][SIDE][SIDE + 1];
    const uint wide = (row.extent + SIDE - 1) / SIDE, high = (column.extent + SIDE - 1) / SIDE;
    const uint group = get_group_id(0);
    const long left = (long)(group % wide) * SIDE, top = (long)(group / wide % high) * SIDE;
    const Place place = locate(&p.walk, group / wide / high);
    const int last_x = MIN(row.extent - left, SIDE) - 1, last_y = MIN(column.extent - top, SIDE) - 1;
    const int fast = get_local_id(0) % SIDE, slow = get_local_id(0) / SIDE;
    // Loads past an edge repeat the edge, so that none is behind a branch and all are in flight at once.
#define AT(operand, x, y) (place.at[operand] + left * row.strides[operand] + top * column.strides[operand] \
    + min(x, last_x) * row.strides[operand] + min(y, last_y) * column.strides[operand])
#define FILL(operand) if (HAS(TURNED, operand)) squares[SLOT(operand)][fast][x] = INPUT(operand, AT(operand, x, fast))
    UNROLL for (int turn = 0; turn < TURNS; turn++) {
        const int x = slow + turn * (THREADS / SIDE);
        FILL(1); FILL(2); FILL(3);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#define TAKE(operand) (HAS(TURNED, operand) ? squares[SLOT(operand)][y][fast] : INPUT(operand, AT(operand, fast, y)))
    V results[TURNS];
    UNROLL for (int turn = 0; turn < TURNS; turn++) {
        const int y = slow + turn * (THREADS / SIDE);
        results[turn] = apply(p.operation, TAKE(1), TAKE(2), TAKE(3));
    }
    // An input may be the output, whose edge others have just read.
    barrier(CLK_GLOBAL_MEM_FENCE);
    UNROLL for (int turn = 0; turn < TURNS; turn++) {
        const int y = slow + turn * (THREADS / SIDE);
        if (fast <= last_x && y <= last_y) store(output, FORM_0, AT(0, fast, y), results[turn]);
    }
}

#else
// A work-item takes a run of elements. If the output is dense they are neighbours, and each dense
// operand moves as one aligned vector. Otherwise neighbouring work-items take neighbouring elements.
#define SPREAD (HAS(DENSE, 0) ? 1 : THREADS)

INLINE Bits element_of(Bits run, uint size, int e) {
    return size == 16 ? run : (Bits)((e * size < 8 ? run.x : run.y) >> e * size % 8 * 8, 0);
}

INLINE Bits with_element(Bits run, uint size, int e, Bits element) {
    const ulong shifted = low_bytes(element.x, size) << e * size % 8 * 8;
    return size == 16 ? element : e * size < 8 ? (Bits)(run.x | shifted, run.y) : (Bits)(run.x, run.y | shifted);
}

kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))
void map(const Arguments p, BUFFERS) {
    const uint first = get_group_id(0) * (THREADS * RUN_LENGTH) + get_local_id(0) * (SPREAD == 1 ? RUN_LENGTH : 1);
    if (RUN_LENGTH == 1 || first + (RUN_LENGTH - 1) * SPREAD >= p.walk.count) {
        ROLLED for (uint e = 0; e < RUN_LENGTH && first + e * SPREAD < p.walk.count; e++) {
            const Place place = locate(&p.walk, first + e * SPREAD);
            const V result = apply(p.operation, INPUT(1, place.at[1]), INPUT(2, place.at[2]), INPUT(3, place.at[3]));
            store(output, FORM(p.walk, 0), place.at[0], result);
        }
        return;
    }
#if RUN_LENGTH > 1
    Place places[RUN_LENGTH];
    places[0] = locate(&p.walk, first);
    if (places[0].inner + (RUN_LENGTH - 1) * SPREAD < p.walk.axes[0].by.extent) {
        UNROLL for (int e = 1; e < RUN_LENGTH; e++)
            UNROLL for (int operand = 0; operand < OPERANDS; operand++)
                places[e].at[operand] = places[e - 1].at[operand] + SPREAD * p.walk.axes[0].strides[operand];
    } else {
        UNROLL for (int e = 1; e < RUN_LENGTH; e++) places[e] = locate(&p.walk, first + e * SPREAD);
    }
#define WHOLE(operand) RUN_LENGTH * SIZE_OF(FORM_##operand), (ulong)(p.walk.offsets[operand] + first) / RUN_LENGTH
#define RUN_OF(operand) (HAS(DENSE, operand) ? load_bits(memory_##operand, WHOLE(operand)) : (Bits)(0, 0))
#define TAKE(operand) (HAS(DENSE, operand) ? decode(FORM_##operand, element_of(run_##operand, SIZE_OF(FORM_##operand), e)) \
    : INPUT(operand, places[e].at[operand]))
    const Bits run_1 = RUN_OF(1), run_2 = RUN_OF(2), run_3 = RUN_OF(3);
    V results[RUN_LENGTH];
    UNROLL for (int e = 0; e < RUN_LENGTH; e++) results[e] = apply(p.operation, TAKE(1), TAKE(2), TAKE(3));
    Bits run = (Bits)(0, 0);
    UNROLL for (int e = 0; e < RUN_LENGTH; e++) {
        if (HAS(DENSE, 0)) run = with_element(run, SIZE_OF(FORM_0), e, encode(FORM_0, results[e]));
        else store(output, FORM_0, places[e].at[0], results[e]);
    }
    if (HAS(DENSE, 0)) store_bits(output, WHOLE(0), run);
#endif
}
#endif
