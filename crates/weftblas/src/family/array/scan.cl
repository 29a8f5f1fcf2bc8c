// Cumulative sums and products along `line`. The operands are the output and x.
//
// A line that is cut into parts takes three launches: the parts' totals go to `partial`, are
// accumulated there, and then start the parts.

enum { TOTALS, ACROSS_PARTS, RESULTS };

typedef struct {
    Walk walk;
    Line line;
    long chunk;
    ulong identity[2];
    Teams teams;
    uint operation, phase, line_groups, parts;
} Arguments;

#if FORM_1 == ANY
#define EACH_LOAD ROLLED
#else
#define EACH_LOAD UNROLL
#endif
#define COMBINE(a, b) apply(p.operation, a, b, a)

kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))
void scan(const Arguments p, global uchar *output, global const uchar *x, global V *partial) {
    const V identity = decode(COMPUTE, (Bits)(p.identity[0], p.identity[1]));
    const uint part = (uint)get_group_id(0) / p.line_groups;
    const Team team = team_of(p.teams, (uint)get_group_id(0) % p.line_groups);
    const bool has_line = team.line < p.walk.count;
    const Place place = locate(&p.walk, min(team.line, p.walk.count - 1));
    const long totals = (long)team.line * p.parts, start = part * p.chunk;
    const long end = min(start + p.chunk, p.line.extent);
    V carry = has_line && p.phase == RESULTS && part > 0 ? partial[totals + part - 1] : identity;
#if THREADS > 1
    local V members[THREADS], sixteens[THREADS];
#define OF(member) (team.leader + (member) * team.step)
#endif

    for (long tile = start; tile < end; tile += LOADS * team.size) {
        const long first = tile + LOADS * team.member;
        const int count = has_line ? clamp(end - first, 0l, (long)LOADS) : 0;
        V sums[LOADS], own = identity;
        EACH_LOAD for (int e = 0; e < LOADS; e++) {
            if (e < count) {
                const V value = p.phase == ACROSS_PARTS ? partial[totals + first + e]
                    : load(x, FORM(p.walk, 1), place.at[1] + (first + e) * p.line.strides[1]);
                own = e == 0 ? value : COMBINE(own, value);
            }
            sums[e] = own;
        }

        V before = identity, whole = own;
#if THREADS > 1
        members[get_local_id(0)] = own;
        barrier(CLK_LOCAL_MEM_FENCE);
        V near = identity;
        for (uint other = team.member & ~15u; other < team.member; other++) near = COMBINE(near, members[OF(other)]);
        sixteens[get_local_id(0)] = COMBINE(near, own);
        barrier(CLK_LOCAL_MEM_FENCE);
        whole = identity;
        for (uint other = 0; other < team.size; other += 16) {
            if (other == (team.member & ~15u)) before = COMBINE(whole, near);
            whole = COMBINE(whole, sixteens[OF(min(other + 15, team.size - 1))]);
        }
#endif
        before = COMBINE(carry, before);
        carry = COMBINE(carry, whole);

        EACH_LOAD for (int e = 0; e < LOADS; e++) {
            if (e < count && p.phase != TOTALS) {
                const V result = first == 0 ? sums[e] : COMBINE(before, sums[e]);
                if (p.phase == ACROSS_PARTS) partial[totals + first + e] = result;
                else store(output, FORM(p.walk, 0), place.at[0] + (first + e) * p.line.strides[0], result);
            }
        }
    }
    if (has_line && p.phase == TOTALS && team.member == 0) partial[totals + part] = carry;
}
