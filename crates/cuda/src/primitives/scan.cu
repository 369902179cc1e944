// Running sums of segments of lines, or products, as COMBINE and its NEUTRAL value say. Also needs
// T, Total, U, RANK, and TEAM, which is 1 or WARP.

#define UNROLL 4

struct Args {
    const T* from;
    // If this is null, each segment's sum goes to `totals`. Otherwise, those have become running
    // sums, or there is just one segment.
    T* to;
    Total* totals;
    Extent lines;
    u64 length, segment, segments;
    i64 step[2];
    Walk<RANK, 2> walk;
};

KERNEL(scan) {
    U segment = thread_index<U>() / TEAM;
    const U line = split(segment, a.lines), lane = threadIdx.x % TEAM;
    if (segment >= (U)a.segments) return;
    i64 at[2];
    a.walk.locate(line, at);
    const U start = segment * (U)a.segment, end = lesser(start + (U)a.segment, (U)a.length);
    const U slot = line * (U)a.segments + segment;
    Total carry = a.to && segment > 0 ? a.totals[slot - 1] : NEUTRAL;
    for (U first = start; first < end; first += TEAM * UNROLL) {
        Total sums[UNROLL];
#pragma unroll
        for (int u = 0; u < UNROLL; u++) {
            const U position = first + u * TEAM + lane;
            sums[u] = position < end ? a.from[at[0] + position * a.step[0]] : NEUTRAL;
        }
#pragma unroll
        for (int u = 0; u < UNROLL; u++) {
            const U position = first + u * TEAM + lane;
#pragma unroll
            for (int gap = 1; gap < TEAM; gap *= 2) {
                const Total before = __shfl_up_sync(EVERY_LANE, sums[u], gap);
                if (lane >= gap) sums[u] = COMBINE(before, sums[u]);
            }
            const Total sum = COMBINE(carry, sums[u]);
            if (a.to && position < end) a.to[at[1] + position * a.step[1]] = (T)sum;
            carry = TEAM > 1 ? __shfl_sync(EVERY_LANE, sum, TEAM - 1) : sum;
        }
    }
    if (!a.to && lane == 0) a.totals[slot] = carry;
}
