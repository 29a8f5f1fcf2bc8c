// Softmax, layer norm and RMS norm along `line`. The operands are the output, x, the weights and the
// biases; an absent one is CONSTANT.
//
// Each finds a line's centre (its maximum, its mean or 0), then sums a term of each element's
// distance from that, and then scales. A member keeps its first KEPT elements in registers
// meanwhile, and reads the others again.

#define SOFTMAX 0
#define LAYER_NORM 1
#define RMS_NORM 2

typedef struct {
    Walk walk;
    Line line;
    ulong epsilon[2];
    Teams teams;
    uint kind, unused;
} Arguments;

#define IS(wanted) ((KIND == ANY ? p.kind : KIND) == wanted)
#define LEFT(index) ((int)min(p.line.extent - (index), (long)LANES))
#define STRIDE(operand) (CONTIGUOUS ? 1l : p.line.strides[operand])
#define READ(memory, operand, at) load_lanes(memory, FORM(p.walk, operand), at(operand), STRIDE(operand), LEFT(index))
#define DISTANCE(value) (IS(SOFTMAX) ? exp((value) - centre) : (value) - centre)
#define TERM(distance) (IS(SOFTMAX) ? (distance) : (distance) * (distance))
#define EACH_KEPT UNROLL for (int k = 0, index = first; k < KEPT; k++, index += step)
#define AT_KEPT(operand) (place.at[operand] + first * STRIDE(operand) + (long)(k * step) * STRIDE(operand))
#define AT_OTHER(operand) (place.at[operand] + index * STRIDE(operand))
#define EACH_OTHER for (long index = first + KEPT * step; index < length; index += step)

// Kahan's sum, since one member may have millions of terms. An infinite sum stays so.
INLINE void add_term(W *sum, W *lost, W term) {
    const W restored = term - *lost, next = *sum + restored;
    *lost = isfinite(next) ? (next - *sum) - restored : (W)0;
    *sum = next;
}

kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))
void normalize_lines(const Arguments p, global uchar *output, global const uchar *x, global const uchar *weights,
                     global const uchar *biases) {
    local State shared[THREADS];
    const Team team = team_of(p.teams, get_group_id(0));
    const bool has_line = team.line < p.walk.count;
    const Place place = locate(&p.walk, min(team.line, p.walk.count - 1));
    const long length = has_line ? p.line.extent : 0;
    const int first = team.member * LANES, step = team.size * LANES, left = min(length, (long)INT_MAX) - first;
    const W count = (W)(V)p.line.extent, nothing = IS(SOFTMAX) ? (W)(-INFINITY) : (W)0;

    // None is converted before all are in flight. Past the end they change no maximum, and add nothing.
    const ulong padding = encode(FORM_1, lane_of(nothing, 0)).x;
    ulong bits[MAX(KEPT, 1)];
    W kept[MAX(KEPT, 1)];
    EACH_KEPT bits[k] = k * step < left ? load_bits(x, SIZE_OF(FORM_1), AT_KEPT(1)).x : padding;
    EACH_KEPT kept[k] = decode(FORM_1, (Bits)(bits[k], 0));

    State state = {nothing};
    W lost = 0;
    if (!IS(RMS_NORM)) {
        EACH_KEPT state.value = IS(SOFTMAX) ? fmax(state.value, kept[k]) : state.value + kept[k];
        EACH_OTHER {
            const W value = first_lanes(LEFT(index), READ(x, 1, AT_OTHER), nothing);
            if (IS(SOFTMAX)) state.value = value > state.value ? value : state.value;
            else add_term(&state.value, &lost, value);
        }
    }
    const uint operation = IS(SOFTMAX) ? MAXIMUM : ADD;
    if (KIND != RMS_NORM) state = merge_team(operation, team, shared, merge_lanes(operation, state));
    const W centre = IS(LAYER_NORM) ? quotient(state.value, count) : state.value;

    state.value = lost = 0;
    EACH_KEPT {
        kept[k] = DISTANCE(kept[k]);
        state.value += !IS(LAYER_NORM) || k * step < left ? TERM(kept[k]) : (W)0;
    }
    EACH_OTHER {
        const W distance = DISTANCE(READ(x, 1, AT_OTHER));
        add_term(&state.value, &lost, first_lanes(LEFT(index), TERM(distance), (W)0));
    }
    const W sum = merge_team(ADD, team, shared, merge_lanes(ADD, state)).value;
    const V epsilon = decode(COMPUTE, (Bits)(p.epsilon[0], p.epsilon[1]));
    const W factor = quotient((W)1, IS(SOFTMAX) ? sum : square_root(quotient(sum, count) + epsilon));

#define WRITE(distance, at) { \
    W result = (distance) * factor; \
    if (!(FORM(p.walk, 2) & CONSTANT)) result *= READ(weights, 2, at); \
    if (!(FORM(p.walk, 3) & CONSTANT)) result += READ(biases, 3, at); \
    store_lanes(output, FORM(p.walk, 0), at(0), STRIDE(0), LEFT(index), result); \
}
    // The sum is never negative. A compiler that could tell would hold each load's test in a register until now.
    const int still_left = lane_of(sum, 0) < 0 ? 0 : left;
    EACH_KEPT if (k * step < still_left) WRITE(kept[k], AT_KEPT)
    EACH_OTHER WRITE(DISTANCE(READ(x, 1, AT_OTHER)), AT_OTHER)
}
