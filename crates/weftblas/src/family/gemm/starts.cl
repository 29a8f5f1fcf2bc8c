// One work-group numbers the tiles and the lines of products of different sizes, for groups.cl.
//
// Counts are the caller's, and may be anything: a negative one is taken as 0, and all are cut off at the last line.

typedef struct {
    Groups groups;
    // Of ragged groups: all lines, a tile's lines, and the tiles side by side. Of a list: a tile's sides.
    uint lines, tile_lines, tile_cols, tiles_across;
    long counts_offset, counts_stride;
} Numbering;

// The sum of what the work-items before this one give.
INLINE ulong sum_before(local ulong *given, ulong own) {
    given[get_local_id(0)] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    ulong sum = 0;
    for (uint other = 0; other < THREADS; other++) sum += other < get_local_id(0) ? given[other] : 0;
    return sum;
}

// The lines and the tiles of a group that has `room` lines left.
INLINE uint2 size_of(const Numbering *n, global const void *list, uint group, uint room) {
#if IS_LIST
    global const Unequal *own = (global const Unequal *)list + group;
    return (uint2)(0, ((own->m - 1) / n->tile_lines + 1) * ((own->n - 1) / n->tile_cols + 1));
#else
    uint lines = room;
    if (group + 1 < n->groups.count) lines = min(room, (uint)max(((global const int *)list)[n->counts_offset + group * n->counts_stride], 0));
    return (uint2)(lines, (lines + n->tile_lines - 1) / n->tile_lines * n->tiles_across);
#endif
}

kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))
void gemm_starts(const Numbering n, global const uint *restrict list, global uint2 *restrict starts) {
    local ulong lines_given[THREADS], tiles_given[THREADS];
    const uint share = (n.groups.count + THREADS - 1) / THREADS;
    const uint first = min((uint)get_local_id(0) * share, n.groups.count), end = min(first + share, n.groups.count);

    ulong lines = 0;
    for (uint group = first; group < end; group++) lines += size_of(&n, list, group, n.lines).x;
    const uint first_line = min(sum_before(lines_given, lines), (ulong)n.lines);

    uint2 reached = (uint2)(first_line, 0);
    for (uint group = first; group < end; group++) reached += size_of(&n, list, group, n.lines - reached.x);
    reached = (uint2)(first_line, sum_before(tiles_given, reached.y));

    if (first == 0) starts[0] = 0;
    for (uint group = first; group < end; group++) {
        reached += size_of(&n, list, group, n.lines - reached.x);
        starts[group + 1] = reached.yx;
    }
}
