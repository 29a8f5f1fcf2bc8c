// A merge sort along `line`. The operands are the output and x.
//
// An item is an element's key, whose order as an unsigned number is the element's, and then its
// position. No two are equal, so the sort is stable. A work-item takes `chunk` items of a line.

enum { START, MERGE, VALUES, POSITIONS };

typedef struct {
    Walk walk;
    Line line;
    uint phase, descending, width, chunk;
} Arguments;

#if WIDE_KEYS
typedef ulong2 Item;
#define item_of(key, position) ((Item)(key, (ulong)(position)))
#define position_of(item) ((item).y)
#define precedes(a, b) ((a).x < (b).x || ((a).x == (b).x && (a).y < (b).y))
#else
typedef ulong Item;
#define item_of(key, position) ((key) << 32 | (position))
#define position_of(item) ((uint)(item))
#define precedes(a, b) ((a) < (b))
#endif
#define LAST ((Item)(ULONG_MAX))

// The zeros are equal, and NaN is greatest.
INLINE ulong key_of(uint form, ulong bits) {
    const uint size = SIZE_OF(form), kind = KIND_OF(form);
    const ulong sign = 1ul << (8 * size - 1), magnitude = bits & (sign - 1);
    if (kind < FLOATING) return kind == SIGNED ? bits ^ sign : kind == BOOLEAN ? bits != 0 : bits;
    const ulong infinity = size == 8 ? 0x7fful << 52 : size == 4 ? 0x7f800000 : kind == BRAIN ? 0x7f80 : 0x7c00;
    return magnitude > infinity ? sign + infinity + 1 : bits & sign ? sign - magnitude : sign + magnitude;
}

kernel void sort(const Arguments p, global uchar *output, global const uchar *x, global const Item *from, global Item *to) {
    const uint length = p.line.extent, chunks = (length + p.chunk - 1) / p.chunk, form = p.walk.forms[1];
    const ulong line = get_global_id(0) / chunks;
    if (line >= p.walk.count) return;
    const uint first = get_global_id(0) % chunks * p.chunk, end = min(first + p.chunk, length);
    const Place place = locate(&p.walk, line);
    from += line * length;
    to += line * length;
#define ELEMENT(position) load_bits(x, SIZE_OF(form), place.at[1] + (position) * p.line.strides[1])

    if (p.phase == START) {
        Item items[FIRST_WIDTH];
        UNROLL for (uint e = 0; e < FIRST_WIDTH; e++) {
            const ulong key = key_of(form, ELEMENT(min(first + e, end - 1)).x);
            items[e] = first + e < end ? item_of(p.descending ? ~key : key, first + e) : LAST;
        }
        UNROLL for (int pass = 0; pass < FIRST_WIDTH; pass++) {
            UNROLL for (int e = pass % 2; e + 1 < FIRST_WIDTH; e += 2) {
                const Item a = items[e], b = items[e + 1];
                items[e] = precedes(a, b) ? a : b;
                items[e + 1] = precedes(a, b) ? b : a;
            }
        }
        UNROLL for (uint e = 0; e < FIRST_WIDTH; e++)
            if (first + e < end) to[first + e] = items[e];
    } else if (p.phase == MERGE) {
        // Bisection finds how many of the items before `first` come from the left run.
        const uint start = first & ~(2 * p.width - 1), done = first - start;
        const uint middle = min(start + p.width, length), stop = min(middle + p.width, length);
        uint low = done - min(done, stop - middle), high = min(done, middle - start);
        while (low < high) {
            const uint taken = (low + high) / 2;
            const Item a = from[start + taken], b = from[middle + done - taken - 1];
            if (precedes(a, b)) low = taken + 1;
            else high = taken;
        }
        uint left = start + low, right = middle + done - low;
        for (uint index = first; index < end; index++) {
            const Item a = left < middle ? from[left] : LAST, b = right < stop ? from[right] : LAST;
            const bool takes_left = precedes(a, b);
            to[index] = takes_left ? a : b;
            left += takes_left;
            right += !takes_left;
        }
    } else {
        for (uint index = first; index < end; index++) {
            const long position = position_of(from[index]);
            const Bits bits = p.phase == VALUES ? ELEMENT(position) : (Bits)(position, 0);
            store_bits(output, SIZE_OF(p.walk.forms[0]), place.at[0] + index * p.line.strides[0], bits);
        }
    }
}
