// Reading and writing through arrays of indices. Needs T, U, RANK, PICKS, one of CHECKED, CLIP and
// WRAP, and GATHER or else SLICE_RANK and ADDS.

struct Args {
    T* to;
    const T* from;
    struct {
        const i64* indices;
        i64 extent, stride;
    } pick[PICKS];
    u64 count;
    // The operands are `to`, `from` and then the indices.
    Walk<RANK, 2 + PICKS> walk;
#ifndef GATHER
    // For each point of the walk, its offset in `to`. Later, those in order, and their points.
    i64* keys;
    const i64* order;
    // The elements that move with each point.
    Extent slice;
    Walk<SLICE_RANK, 2> within;
#endif
};

// How far the indices move a point. Any that could be out of range have been checked.
INLINE i64 shift_of(const Args& a, const i64 (&at)[2 + PICKS]) {
    i64 shift = 0;
#pragma unroll
    for (int nth = 0; nth < PICKS; nth++) {
        i64 index = a.pick[nth].indices[at[2 + nth]];
        const i64 extent = a.pick[nth].extent;
#if defined(CLIP)
        index = lesser(greater(index, 0ll), extent - 1);
#elif defined(WRAP)
        if ((u64)index >= (u64)extent) index %= extent;
#endif
        shift += (index < 0 ? index + extent : index) * a.pick[nth].stride;
    }
    return shift;
}

KERNEL(locate) {
    const U index = thread_index<U>();
    if (index >= (U)a.count) return;
    i64 at[2 + PICKS];
    a.walk.locate(index, at);
#ifdef GATHER
    a.to[at[0]] = a.from[at[1] + shift_of(a, at)];
#else
    a.keys[index] = at[0] + shift_of(a, at);
#endif
}

#ifndef GATHER
// Of the points that meet in one place, the last writes it, or the first adds them all in order.
KERNEL(place) {
    U rank = thread_index<U>();
    const U element = split(rank, a.slice), count = (U)a.count;
    if (rank >= count) return;
    const i64 key = a.keys[rank];
    if (ADDS ? rank > 0 && a.keys[rank - 1] == key : rank + 1 < count && a.keys[rank + 1] == key) return;
    i64 inside[2];
    a.within.locate(element, inside);
    const auto value = [&](U rank) {
        i64 at[2 + PICKS];
        a.walk.locate((U)a.order[rank], at);
        return a.from[at[1] + inside[1]];
    };
#if ADDS
    T sum = a.to[key + inside[0]];
    for (; rank < count && a.keys[rank] == key; rank++) sum += value(rank);
    a.to[key + inside[0]] = sum;
#else
    a.to[key + inside[0]] = value(rank);
#endif
}
#endif
