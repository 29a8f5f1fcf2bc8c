// Reductions over `inner` and `outer`. The operands are the output, x and, for variances, x's means.
//
// A long reduction is cut into parts. The first launch leaves their states in `partial`, part by
// part, and a second reads those as its x. On a CPU the lanes lie along `inner` or, with ACROSS,
// along the walk's fastest axis.

enum { ELEMENT, TRUTH, SQUARED_DEVIATION, PARTIAL };
enum { VALUE, INDEX, MEAN, ROOT_OF_MEAN, TO_PARTIAL };

typedef struct { long extent, stride, chunk; } Cut;

typedef struct {
    Walk walk;
    Cut inner, outer;
    // Where the states' indices start in `partial`.
    long indices;
    ulong identity[2], divisor[2];
    Teams teams;
    uint operation, entry, finish, lines, line_groups, inner_parts;
} Arguments;

#if ENTRY == ANY
#define ENTERS(kind) (p->entry == kind)
#define EACH_LOAD ROLLED
#else
#define ENTERS(kind) (ENTRY == kind)
#define EACH_LOAD UNROLL
#endif
#define INNER_STRIDE (CONTIGUOUS ? 1 : p->inner.stride)
#define ALONG (ACROSS ? 1 : LANES)

// A GPU loads a whole block before it uses any element, so that all are in flight at once.
#define FETCHES (ENTRY != ANY && !ON_CPU)

// LOADS steps from `index` on, of which `left` elements exist. `width` lanes are in use ACROSS.
INLINE State fold_block(const Arguments *p, global const uchar *x, long at, long index, int step, int left,
                        const bool is_full, int width, W mean, State identity) {
    const uint form = FORM(p->walk, 1);
#if FETCHES
    // The branch keeps NVIDIA's compiler from waiting for each load to save registers.
    Bits fetched[LOADS];
#define FETCH(k) fetched[k] = load_bits(x, SIZE_OF(form), at)
    if ((LOADS - 1) * step < left) {
        UNROLL for (int k = 0; k < LOADS; k++, at += step * INNER_STRIDE) FETCH(k);
    } else {
        UNROLL for (int k = 0; k < LOADS; k++, at += step * INNER_STRIDE) {
            fetched[k] = 0;
            if (k * step < left) FETCH(k);
        }
    }
#define BITS fetched[k]
#define VALUES decode(form, fetched[k])
#else
#define BITS load_bits(x, SIZE_OF(form), at)
#define VALUES load_lanes(x, form, at, ACROSS ? p->walk.axes[0].strides[1] : INNER_STRIDE, count)
#endif
    State block = identity;
    EACH_LOAD for (int k = 0; k < LOADS; k++, at += step * INNER_STRIDE) {
        const bool exists = is_full || k * step < left;
        if (!FETCHES && !exists) break;
        const int distance = k * step, count = ACROSS ? width : is_full ? LANES : left - distance;
        State own;
        own.value = ENTERS(TRUTH) ? (W)NUMBER(is_nonzero(form, BITS)) : VALUES;
#if IS_REAL
        if (ENTERS(SQUARED_DEVIATION)) own.value = (own.value - mean) * (own.value - mean);
#endif
        if (!ACROSS && !is_full) own.value = first_lanes(count, own.value, identity.value);
#if INDEXED
        own.index = ENTERS(PARTIAL) ? ((global const long *)x)[p->indices + at] : index + distance;
#endif
        if (exists) block = merge(p->operation, block, own);
    }
    return block;
}

kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))
void fold(const Arguments arguments, global uchar *output, global const uchar *x, global const uchar *means,
          global uchar *partial) {
    local State shared[THREADS];
    const Arguments *p = &arguments;
    const uint part = (uint)get_group_id(0) / p->line_groups;
    const Team team = team_of(p->teams, (uint)get_group_id(0) % p->line_groups);
    const bool has_line = team.line < p->lines;
    uint line = has_line ? team.line : 0;
    int width = 1;
#if ACROSS
    const uint extent = p->walk.axes[0].by.extent, vectors = (extent + LANES - 1) / LANES;
    width = extent - line % vectors * LANES;
    line = line / vectors * extent + line % vectors * LANES;
#endif
    const Place place = locate(&p->walk, line);
#define STRIDE(operand) (ACROSS ? p->walk.axes[0].strides[operand] : 0)
    const W mean = ENTERS(SQUARED_DEVIATION) ? load_lanes(means, COMPUTE, place.at[2], STRIDE(2), width) : (W)NUMBER(0);

    State identity;
    identity.value = (W)decode(COMPUTE, (Bits)(p->identity[0], p->identity[1]));
#if INDEXED
    identity.index = LONG_MAX;
#endif
    const long start = part % p->inner_parts * p->inner.chunk, end = min(start + p->inner.chunk, p->inner.extent);
    const long top = part / p->inner_parts * p->outer.chunk;
    const long bottom = has_line ? min(top + p->outer.chunk, p->outer.extent) : top;
    const int step = team.size * ALONG;
    State total = identity;
    for (long row = top; row < bottom; row++) {
        const long origin = (ENTERS(PARTIAL) ? line : place.at[1]) + row * p->outer.stride;
        long index = start + team.member * ALONG;
#define BLOCK(left, is_full) total = merge(p->operation, total, \
    fold_block(p, x, origin + index * INNER_STRIDE, index, step, left, is_full, width, mean, identity))
        if (ENTRY != ANY && ON_CPU)
            for (; index + (LOADS - 1) * step + ALONG <= end; index += LOADS * step) BLOCK(0, true);
        for (; index < end; index += LOADS * step) BLOCK(min(end - index, (long)INT_MAX), false);
    }
    if (!ACROSS) total = merge_lanes(p->operation, total);
    total = merge_team(p->operation, team, shared, total);

    if (!has_line || team.member != 0) return;
    if (p->finish == TO_PARTIAL) {
        const long at = (long)part * p->walk.count + line;
        store_lanes(partial, COMPUTE, at, 1, width, total.value);
#if INDEXED
        ((global long *)partial)[p->indices + at] = total.index;
#endif
        return;
    }
#if INDEXED
    store_bits(output, SIZE_OF(FORM(p->walk, 0)), place.at[0], (Bits)(total.index, 0));
#else
#if IS_REAL || IS_COMPLEX
    const V divisor = decode(COMPUTE, (Bits)(p->divisor[0], p->divisor[1]));
#endif
#if IS_REAL
    if (p->finish != VALUE) total.value = quotient(total.value, (W)divisor);
    if (p->finish == ROOT_OF_MEAN) total.value = square_root(total.value);
#elif IS_COMPLEX
    if (p->finish == MEAN) total.value /= divisor.x;
#endif
    store_lanes(output, FORM(p->walk, 0), place.at[0], STRIDE(0), width, total.value);
#endif
}
