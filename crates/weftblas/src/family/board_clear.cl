// Empties the board.

kernel void clear_board(const ulong words, global ulong *scratch) {
    if (get_global_id(0) < words) scratch[get_global_id(0)] = 0;
}
