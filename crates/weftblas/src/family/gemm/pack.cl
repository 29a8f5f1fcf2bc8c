// Copies strided matrices into aligned columns, padding each with zeros to a whole vector. One launch
// serves both operands of a product.

// A turned source is read along its rows. A column has `parts` of `rows` elements, each padded by itself.
typedef struct { Strides from, to; long rows, cols; uint tiles_down, tiles_across, tiles, is_turned, parts, unused; } Copy;

kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))
void gemm_pack(const Copy first, const Copy second, global const T *restrict first_source,
               global const T *restrict second_source, global T *restrict packed) {
    enum { PITCH = SIDE + MAX(4 / T_BYTES, 1) };
    local T tile[SIDE * PITCH] __attribute__((aligned(16)));
    const bool is_first = get_group_id(0) < first.tiles;
#define OWN(field) (is_first ? first.field : second.field)
    const uint id = get_local_id(0), group = get_group_id(0) - (is_first ? 0 : first.tiles), rest = group / OWN(tiles_down);
    const long first_row = (long)(group % OWN(tiles_down)) * SIDE, first_col = (long)(rest % OWN(tiles_across)) * SIDE;
    const uint matrix = rest / OWN(tiles_across), part = matrix % OWN(parts);
    const long member = matrix / OWN(parts), row_stride = OWN(from.row), col_stride = OWN(from.col), pitch = OWN(to.col);
    const int rows = min((long)SIDE, OWN(rows) - first_row), cols = min((long)SIDE, OWN(cols) - first_col);
    global const T *source = is_first ? first_source : second_source;
    source += OWN(from.offset) + (part * OWN(rows) + first_row) * row_stride + first_col * col_stride + member * OWN(from.batch);
    packed += OWN(to.offset) + part * ((OWN(rows) + STORE_RUN - 1) & -STORE_RUN) + first_row + first_col * pitch + member * OWN(to.batch);

    const bool is_turned = OWN(is_turned);
    const int length = is_turned ? cols : rows, lines = is_turned ? rows : cols;
    const int element_step = is_turned ? PITCH : 1, line_step = is_turned ? 1 : PITCH;
    const long element_stride = is_turned ? col_stride : row_stride, line_stride = is_turned ? row_stride : col_stride;
    // Narrow elements come a word at a time where they can.
    enum { IN_WORD = MAX(4 / T_BYTES, 1) };
    if (IN_WORD > 1 && element_stride == 1 && ((size_t)source / T_BYTES | line_stride | length) % IN_WORD == 0) {
        _Pragma("unroll 8") for (uint index = id * IN_WORD; index < SIDE * SIDE; index += THREADS * IN_WORD) {
            const int element = index % SIDE, line = index / SIDE;
            const uint word = (element < length) & (line < lines) ? *(global const uint *)(source + element + line * line_stride) : 0;
            UNROLL for (int i = 0; i < IN_WORD; i++) tile[(element + i) * element_step + line * line_step] = (T)(word >> 32 / IN_WORD * i);
        }
    } else {
        _Pragma("unroll 16") for (uint index = id; index < SIDE * SIDE; index += THREADS) {
            const int element = index % SIDE, line = index / SIDE;
            tile[element * element_step + line * line_step] = (element < length) & (line < lines) ? source[element * element_stride + line * line_stride] : (T)(0);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint index = id * STORE_RUN; index < SIDE * SIDE; index += THREADS * STORE_RUN) {
        const int row = index % SIDE, col = index / SIDE;
        if (row < rows && col < cols) {
            local const uint *words = (local const uint *)(tile + col * PITCH + row);
            *(global uint4 *)(packed + row + col * pitch) = (uint4)(words[0], words[1], words[2], words[3]);
        }
    }
}
