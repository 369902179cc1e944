// The parts of sparse arrays. Needs SEARCH, DISTINCT, or else T and TRANSPOSED.

// How many of the sorted values are less than `value`.
INLINE i64 count_less(const i64* sorted, i64 length, i64 value) {
    i64 count = 0;
    while (count < length) {
        const i64 middle = count + (length - count) / 2;
        if (sorted[middle] < value) count = middle + 1; else length = middle;
    }
    return count;
}

#if defined(SEARCH)
struct Args {
    i64* to;
    const i64 *sorted, *values;
    u64 length, count;
};

KERNEL(sparse) {
    const u64 index = thread_index<u64>();
    if (index < a.count) a.to[index] = count_less(a.sorted, a.length, a.values[index]);
}

#elif defined(DISTINCT)
struct Args {
    i64 *ranks, *distinct, *total;
    // The keys in order, where each came from, and how often they have risen up to there.
    const i64 *sorted, *order, *rises;
    // Keys beyond their stated extent could be more distinct ones than there is `room` for.
    u64 count, room;
};

KERNEL(sparse) {
    const u64 index = thread_index<u64>();
    if (index >= a.count) return;
    const i64 rank = a.ranks[a.order[index]] = a.rises[index];
    if ((u64)rank < a.room && (index == 0 || a.rises[index - 1] < rank)) a.distinct[rank] = a.sorted[index];
    if (index + 1 == a.count) *a.total = rank + 1;
}

#else
struct Args {
    T* to;
    // When TRANSPOSED: the columns in order, and for each stored value its row, counted from 1.
    const i64 *starts, *columns;
    const T *values, *dense;
    // When TRANSPOSED, where each of the sorted columns came from.
    const i64* order;
    // A row of the result has `tiles` warps. Each has `lanes` columns, and shares out their terms.
    Extent tiles;
    u64 rows, width, lanes, stored;
};

KERNEL(sparse) {
    u64 row = thread_index<u64>() / WARP;
    const u32 lanes = (u32)a.lanes, lane = threadIdx.x % WARP;
    const u64 column = split(row, a.tiles) * lanes + lane % lanes;
    if (row >= a.rows) return;
    const auto start = [&](i64 row) { return TRANSPOSED ? count_less(a.starts, a.stored, row) : a.starts[row]; };
    const i64 end = column < a.width ? start(row + 1) : 0, step = WARP / lanes;
    T sum = 0;
#pragma unroll 4
    for (i64 at = start(row) + lane / lanes; at < end; at += step) {
        const i64 entry = TRANSPOSED ? a.order[at] : at;
        sum = plus(sum, times(a.values[entry], a.dense[(a.columns[entry] - TRANSPOSED) * a.width + column]));
    }
    for (u32 gap = WARP / 2; gap >= lanes; gap /= 2) sum = plus(sum, __shfl_xor_sync(EVERY_LANE, sum, gap));
    if (lane < lanes && column < a.width) a.to[row * a.width + column] = sum;
}
#endif
