// Sorts the weights of a transposed convolution into one matrix of ordinary filters for each phase.

typedef struct {
    Strides weights;
    uint elements, channels, filters, groups, flipped;
    // For each axis, down and then across: its taps, and how far apart those of a phase are.
    uint taps[2], period[2], unused;
} Sorting;

// Where a tap goes along one axis: its phase's taps, those of earlier phases, and its own place.
typedef struct { uint taps, before, place; } Slot;

INLINE Slot slot_of(const Sorting *sorting, const int axis, uint tap) {
    const uint taps = sorting->taps[axis], period = sorting->period[axis], phase = tap % period;
    Slot slot;
    slot.taps = taps / period + (phase < taps % period);
    slot.before = phase * (taps / period) + min(phase, taps % period);
    // Later taps meet earlier pixels.
    slot.place = slot.taps - 1 - tap / period;
    return slot;
}

kernel void sort_phases(const Sorting sorting, global const T *restrict weights, global T *restrict sorted) {
    const uint index = get_global_id(0), area = sorting.taps[0] * sorting.taps[1];
    if (index >= sorting.elements) return;
    const uint row = index / (sorting.filters * area), col = index % (sorting.filters * area);
    const uint tap = sorting.flipped ? area - 1 - col % area : col % area;
    const Slot y = slot_of(&sorting, 0, tap / sorting.taps[1]), x = slot_of(&sorting, 1, tap % sorting.taps[1]);
    const uint filter = row / sorting.channels * sorting.filters + col / area;
    const uint pairs = sorting.groups * sorting.filters * sorting.channels, pair = filter * sorting.channels + row % sorting.channels;
    const uint start = pairs * (y.before * sorting.taps[1] + y.taps * x.before);
    sorted[start + (pair * y.taps + y.place) * x.taps + x.place] =
        weights[sorting.weights.offset + row * sorting.weights.row + col * sorting.weights.col];
}
