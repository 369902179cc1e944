// The positions at which a running count grows.

struct Args {
    i64* to;
    const i64* counts;
    u64 room, length;
};

KERNEL(nonzero) {
    const u64 index = thread_index<u64>();
    if (index >= a.length) return;
    const i64 before = index > 0 ? a.counts[index - 1] : 0;
    if (a.counts[index] > before && before < (i64)a.room) a.to[before] = index;
}
