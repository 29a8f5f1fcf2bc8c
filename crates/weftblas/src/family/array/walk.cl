// From a flat index to the offsets of up to four operands, of which the output is the first.

#define OPERANDS 4
#define MOST_AXES 6

typedef struct { long extent, strides[OPERANDS]; } Line;
typedef struct { Divisor by; long strides[OPERANDS]; } Axis;

// The fastest axis comes first. `count` is under 2^31.
typedef struct {
    Axis axes[MOST_AXES];
    long offsets[OPERANDS];
    uint forms[OPERANDS];
    uint rank, count;
} Walk;

// `inner` is the index along the fastest axis.
typedef struct { long at[OPERANDS]; uint inner; } Place;

#define FORM(walk, operand) (FORM_##operand == ANY ? (walk).forms[operand] : FORM_##operand)

INLINE Place locate(const Walk *walk, uint index) {
    Place place;
    UNROLL for (int operand = 0; operand < OPERANDS; operand++) place.at[operand] = walk->offsets[operand];
    place.inner = 0;
    UNROLL for (int axis = 0; axis < MOST_AXES; axis++) {
        if (axis < walk->rank) {
            const uint own = take_index(&index, &walk->axes[axis].by);
            UNROLL for (int operand = 0; operand < OPERANDS; operand++)
                place.at[operand] += own * walk->axes[axis].strides[operand];
            if (axis == 0) place.inner = own;
        }
    }
    return place;
}
