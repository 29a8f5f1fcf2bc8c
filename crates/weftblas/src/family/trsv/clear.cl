// Empties the board and its count of tickets.

kernel void trsv_clear(const ulong words, global ulong *scratch) {
    if (get_global_id(0) < words) scratch[get_global_id(0)] = 0;
}
