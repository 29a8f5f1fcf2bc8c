// Counts, in the board's first word, the work-groups that see a post from every work-group.

kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))
void meet(global Board *board) {
    local int missing;
    if (get_local_id(0) == 0) {
        missing = 0;
        post(board, 1 + get_group_id(0), ZERO);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint group = get_local_id(0); group < get_num_groups(0); group += THREADS) {
        uint tag;
        await_tagged(board, 1 + group, true, &tag);
        if (!tag) atomic_inc(&missing);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0 && missing == 0) atomic_inc((global uint *)board);
}
