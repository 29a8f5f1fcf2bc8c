// Moves elements from or to the positions along `line` that indices name. The operands are the
// output, the values and the indices. An index outside the line gathers 0, and scatters nothing.

typedef struct {
    Walk walk;
    Line line;
    uint scatters, turns;
} Arguments;

kernel void gather(const Arguments p, global uchar *output, global const uchar *values, global const uchar *indices) {
    const uint form = FORM(p.walk, 1), index_form = FORM(p.walk, 2);
    uint index = get_group_id(0) * (THREADS * p.turns) + get_local_id(0);
    for (uint turn = 0; turn < p.turns && index < p.walk.count; turn++, index += THREADS) {
        const Place place = locate(&p.walk, index);
        long position = load(indices, index_form, place.at[2]);
        if (position < 0 && KIND_OF(index_form) == SIGNED) position += p.line.extent;
        const bool is_inside = position >= 0 && position < p.line.extent;
        Bits bits = (Bits)(0, 0);
        if (is_inside) {
            const long at = place.at[1] + position * p.line.strides[1];
            bits = form & POSITION ? (Bits)(at, 0) : load_bits(values, SIZE_OF(form), at);
        }
        if (is_inside || !p.scatters)
            store_bits(output, SIZE_OF(FORM(p.walk, 0)), place.at[0] + (is_inside ? position : 0) * p.line.strides[0], bits);
    }
}
