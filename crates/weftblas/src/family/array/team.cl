// Teams of work-items, each of which shares one line of elements.

// A team has 2^`log_size` members. They are neighbours if the line's elements are. Otherwise teams
// are `interleaved`, and neighbouring work-items take neighbouring lines.
typedef struct { uint log_size, interleaved; } Teams;

// Member m of a team has the local id `leader + m * step`.
typedef struct { uint size, member, line, leader, step; } Team;

// The work-item's team, in the `group`th work-group of those that share out the lines.
INLINE Team team_of(Teams teams, uint group) {
#if CONTIGUOUS
    // The compiler knows where each member's elements are, so their addresses take no registers.
    teams.log_size = LOG_TEAM;
    teams.interleaved = false;
#endif
    const uint id = THREADS == 1 ? 0 : get_local_id(0), log_size = THREADS == 1 ? 0 : teams.log_size;
    const uint log_count = 31 - clz((uint)THREADS) - log_size;
    Team team;
    team.size = 1u << log_size;
    team.member = teams.interleaved ? id >> log_count : id & (team.size - 1);
    team.line = (group << log_count) + (teams.interleaved ? id & ((1u << log_count) - 1) : id >> log_size);
    team.step = teams.interleaved ? 1u << log_count : 1;
    team.leader = id - team.member * team.step;
    return team;
}

// A partial result. With INDEXED, also the first position that has its value.
typedef struct {
    W value;
#if INDEXED
    long index;
#endif
} State;

INLINE State merge(uint operation, State a, State b) {
    State both;
    both.value = apply(operation, a.value, b.value, a.value);
#if INDEXED
    const bool in_a = a.value == both.value || a.value != a.value, in_b = b.value == both.value || b.value != b.value;
    both.index = in_a && !(in_b && b.index < a.index) ? a.index : b.index;
#endif
    return both;
}

// Every lane gets the merger of all lanes.
INLINE State merge_lanes(uint operation, State state) {
#if LANES > 1
    const W lanes = state.value;
    state.value = (W)lane_of(lanes, 0);
    UNROLL for (int e = 1; e < LANES; e++) state.value = apply(operation, state.value, (W)lane_of(lanes, e), lanes);
#endif
    return state;
}

// Every member gets the merger of the team's states, in a fixed order. All work-items must call it.
INLINE State merge_team(uint operation, Team team, local State *shared, State own) {
#if THREADS > 1
    const uint gatherers = min(team.size, 16u);
    shared[get_local_id(0)] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (team.member < gatherers) {
        for (uint other = team.member + gatherers; other < team.size; other += gatherers)
            own = merge(operation, own, shared[team.leader + other * team.step]);
        shared[get_local_id(0)] = own;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    own = shared[team.leader];
    for (uint other = 1; other < gatherers; other++) own = merge(operation, own, shared[team.leader + other * team.step]);
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    return own;
}
