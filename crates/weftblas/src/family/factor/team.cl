// A team of TEAM work-items holds one part of one member's panel in its registers.

#define TEAMS (THREADS / TEAM)
#define TEAM_KERNEL kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void
#define ROLLED _Pragma("unroll 1")
#define ALIGNED __attribute__((aligned(16)))

// Teams that share a warp read their lines from different banks.
enum { LINE = WIDTH + 16 / ACC_BYTES };

typedef struct {
    int team, lane, part;
    long member;
    // Teams past the last member keep to the barriers, on zeros.
    bool is_present;
} Seat;

INLINE Seat find_seat(long batch, int parts) {
    const int team = TEAMS == 1 ? 0 : get_local_id(0) / TEAM;
    const ulong unit = get_group_id(0) * TEAMS + team;
    const long member = parts == 1 ? unit : unit / parts;
    const Seat seat = {team, get_local_id(0) % TEAM, unit - member * parts, member, member < batch};
    return seat;
}

// The same stride, though the compiler cannot know. It would keep every load's address in registers
// until the stores.
INLINE long afresh(long stride, int parts) { return parts < 0 ? 0 : stride; }
