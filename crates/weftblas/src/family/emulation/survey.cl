// Reads each line of an operand twice, a TEAM of work-items to a line and chunk: for the power of two
// above its norm, and then to count what accuracy.rs asks about. It does no arithmetic in doubles.

typedef struct {
    Strides input;
    ulong lines, depth, chunks, exponents;
    int side, k_major, fine_from, root;
} Survey;

enum { LINES = THREADS / TEAM, FINDINGS = 8, NO_EXPONENT = -2000 };

#define LEVELS ((int4)(2, 4, 7, 10))
#define BITS ((int4)(54, 58, 62, 62))

INLINE int exponent_of(ulong bits) { return (int)(bits >> 52 & 0x7ff) - 1023; }

// 4 to the power of `exponent`, which is at most 0. What this leaves out is far below a float's last digit.
INLINE float power_of_four(int exponent) { return exponent < -50 ? 0 : as_float((127 + 2 * exponent) << 23); }

kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))
void emulation_survey(const Survey s, global const ulong *restrict input, global int *restrict workspace) {
    local float squares[THREADS];
    local int exponents[THREADS], counts[LINES][FINDINGS];
    const uint id = get_local_id(0), own = s.k_major ? id / TEAM : id % LINES, member = s.k_major ? id % TEAM : id / LINES;
    const ulong chunk = get_group_id(0) % s.chunks, line = get_group_id(0) / s.chunks * LINES + own;
    const ulong first = chunk * s.depth / s.chunks;
    const int depth = line < s.lines ? (chunk + 1) * s.depth / s.chunks - first : 0;
    input += s.input.offset + min(line, s.lines - 1) * s.input.row + first * s.input.col;

    // The sum of squares so far is sum * 4^top.
    float sum = 0;
    int top = NO_EXPONENT, irregular = 0;
    _Pragma("unroll 8") for (int step = member; step < depth; step += TEAM) {
        const ulong bits = input[step * s.input.col];
        const int exponent = bits << 1 ? exponent_of(bits) : NO_EXPONENT, higher = max(top, exponent);
        const float significand = as_float(0x3f800000 | (uint)(bits >> 29 & 0x7fffff));
        irregular |= (exponent == 1024) | (exponent == -1023);
        sum = sum * power_of_four(top - higher) + significand * significand * power_of_four(exponent - higher);
        top = higher;
    }
    squares[own * TEAM + member] = sum;
    exponents[own * TEAM + member] = top;
    for (int i = member; i < FINDINGS; i += TEAM) counts[own][i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int i = 0; i < TEAM; i++) top = max(top, exponents[own * TEAM + i]);
    sum = 0;
    for (int i = 0; i < TEAM; i++) sum += squares[own * TEAM + i] * power_of_four(exponents[own * TEAM + i] - top);
    // The margin covers these floats' errors, and the rounding to integers.
    const int above_norm = top + ((int)(as_uint(1.02f * sum) >> 23) - 127) / 2 + 1;

    int4 coarse = 0, large = 0;
    _Pragma("unroll 8") for (int step = member; step < depth; step += TEAM) {
        const ulong bits = input[step * s.input.col], digits = bits | 1UL << 52;
        const int below = exponent_of(bits) - above_norm, lowest = below + 11 - (int)clz(digits & -digits);
        const int is_number = bits << 1 ? 1 : 0;
        coarse += (max(below - s.fine_from, lowest) + BITS < 0) & is_number;
        large += (below + s.root + LEVELS >= 0) & is_number;
    }
    const int found[FINDINGS] = {irregular, coarse.x, coarse.y, coarse.z, large.x, large.y, large.z, large.w};
    UNROLL for (int i = 0; i < FINDINGS; i++) atomic_add(&counts[own][i], found[i]);
    barrier(CLK_LOCAL_MEM_FENCE);

    if (member == 0 && line < s.lines) workspace[s.exponents + chunk * s.lines + line] = top == NO_EXPONENT ? 0 : above_norm;
    const int longest = (s.depth + s.chunks - 1) / s.chunks;
    for (int i = member; i < FINDINGS && top != NO_EXPONENT; i += TEAM) {
        const int count = i < 4 ? counts[own][i] : longest - counts[own][i];
        if (count > 0) atomic_max(workspace + s.side * FINDINGS + i, count);
    }
}
